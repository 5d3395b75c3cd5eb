import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;

import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Consumers as applications use them. Arguments: bootstrap, name, scenario, consumer settings. */
public class Groups {
  private final String bootstrap;
  private final String name;
  private final Map<String, Object> settings = new HashMap<>();
  private final List<Member> members = new ArrayList<>();
  private final List<String> values = new ArrayList<>();
  private final Admin admin;

  private class Member implements ConsumerRebalanceListener {
    final KafkaConsumer<String, String> consumer;
    int revoked = 0;

    Member(Map<String, Object> own) {
      var all = new HashMap<>(settings);
      all.putAll(own);
      if (!"consumer".equals(all.get("group.protocol"))) all.put("heartbeat.interval.ms", 100);
      consumer = new KafkaConsumer<>(all, new StringDeserializer(), new StringDeserializer());
      consumer.subscribe(List.of(name), this);
      members.add(this);
    }

    void close() {
      members.remove(this);
      consumer.close();
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      revoked += partitions.size();
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {}
  }

  public static void main(String[] arguments) throws Exception {
    var groups = new Groups(arguments);
    try {
      Groups.class.getDeclaredMethod(arguments[2]).invoke(groups);
    } finally {
      List.copyOf(groups.members).forEach(Member::close);
      groups.admin.close();
    }
  }

  Groups(String[] arguments) throws Exception {
    bootstrap = arguments[0];
    name = arguments[1];
    settings.putAll(Map.of("bootstrap.servers", bootstrap, "group.id", name, "auto.offset.reset", "earliest",
        "fetch.max.wait.ms", 20, "metadata.max.age.ms", 200, "isolation.level", "read_committed"));
    for (int i = 3; i < arguments.length; i++)
      settings.put(arguments[i].split("=")[0], arguments[i].split("=")[1]);
    admin = Admin.create(Map.of("bootstrap.servers", bootstrap));
    admin.createTopics(List.of(new NewTopic(name, 6, (short) 1))).all().get();
  }

  /** Prints how many partitions the first member gave up to let the second in. */
  void rebalance() throws Exception {
    var first = new Member(Map.of());
    write(60);
    awaitShares(6);
    var second = new Member(Map.of());
    awaitShares(3, 3);
    System.out.println("revoked " + first.revoked);
    write(120);
    admin.createPartitions(Map.of(name, NewPartitions.increaseTo(8))).all().get();
    awaitShares(4, 4);
    second.close();
    awaitShares(8);
    write(180);
  }

  void staticRestart() throws Exception {
    var steady = new Member(Map.of("group.instance.id", "steady"));
    var restarted = new Member(Map.of("group.instance.id", "restarted"));
    awaitShares(3, 3);
    write(60);
    int revoked = steady.revoked;
    int generation = steady.consumer.groupMetadata().generationId();
    Set<TopicPartition> share = Set.copyOf(restarted.consumer.assignment());
    restarted.close();
    restarted = new Member(Map.of("group.instance.id", "restarted"));
    awaitShares(3, 3);
    write(120);
    expect(share, restarted.consumer.assignment());
    expect(revoked, steady.revoked);
    expect(generation, steady.consumer.groupMetadata().generationId());
  }

  void pattern() throws Exception {
    var member = new Member(Map.of());
    member.consumer.unsubscribe();
    member.consumer.subscribe(new SubscriptionPattern(name + "(-\\d+)?"));
    awaitShares(6);
    admin
        .createTopics(
            List.of(new NewTopic(name + "-x", 1, (short) 1), new NewTopic(name + "-1", 2, (short) 1)))
        .all()
        .get();
    awaitShares(8);
    write(60);
    // The commit on closing leaves out a partition whose position is still being looked up.
    expect(0L, member.consumer.position(new TopicPartition(name + "-1", 0)));
  }

  /** A rolling move to the consumer protocol and back, with the group in use throughout. */
  void migrate() throws Exception {
    Map<String, Object> classic = Map.of("group.protocol", "classic");
    var old = new Member(classic);
    write(60);
    var modern = new Member(Map.of("group.protocol", "consumer"));
    awaitShares(3, 3);
    write(120);
    old.close();
    awaitShares(6);
    new Member(classic);
    awaitShares(3, 3);
    write(180);
    modern.close();
    awaitShares(6);
    write(240);
    expect("Classic", admin.describeConsumerGroups(List.of(name)).all().get().get(name).type().toString());
  }

  void transactions() throws Exception {
    var member = new Member(Map.of("enable.auto.commit", false));
    awaitShares(6);
    var partition = new TopicPartition(name, 0);
    expect(0L, member.consumer.position(partition));
    try (var producer = producer(Map.of("transactional.id", name));
        var heir = producer(Map.of("transactional.id", name))) {
      producer.initTransactions();
      for (int turn = 0; turn < 4; turn++) {
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(name, 0, null, "turn " + turn)).get();
        producer.sendOffsetsToTransaction(
            Map.of(partition, new OffsetAndMetadata(turn)), member.consumer.groupMetadata());
        if (turn == 0 || turn == 2) producer.commitTransaction();
        if (turn == 1) producer.abortTransaction();
      }
      heir.initTransactions();
      try {
        producer.commitTransaction();
        throw new AssertionError("the first producer was not fenced");
      } catch (ProducerFencedException expected) {
        heir.beginTransaction();
      }
      heir.send(new ProducerRecord<>(name, 0, null, "heir"));
      heir.commitTransaction();
    }
    pollUntil(() -> values.contains("heir"));
    expect(List.of("turn 0", "turn 2", "heir"), values);
    expect(2L, member.consumer.committed(Set.of(partition)).get(partition).offset());
  }

  private KafkaProducer<String, String> producer(Map<String, Object> own) {
    var all = new HashMap<>(own);
    all.put("bootstrap.servers", bootstrap);
    return new KafkaProducer<>(all, new StringSerializer(), new StringSerializer());
  }

  /** Brings the topic up to so many records, and checks that the group has read each of them once. */
  private void write(int total) {
    try (var producer = producer(Map.of())) {
      for (int n = values.size(); n < total; n++)
        producer.send(new ProducerRecord<>(name, n % 6, null, "v" + n));
    }
    pollUntil(() -> Set.copyOf(values).size() == total);
    expect(total, values.size());
    members.forEach(member -> member.consumer.commitSync());
  }

  private void awaitShares(Integer... sizes) {
    pollUntil(
        () -> members.stream().map(m -> m.consumer.assignment().size()).toList().equals(List.of(sizes)));
    var owned = members.stream().flatMap(member -> member.consumer.assignment().stream()).toList();
    expect(owned.size(), Set.copyOf(owned).size());
  }

  private void pollUntil(BooleanSupplier condition) {
    for (Instant deadline = Instant.now().plusSeconds(60); !condition.getAsBoolean();) {
      if (Instant.now().isAfter(deadline))
        throw new AssertionError("gave up after " + values.size() + " records");
      for (Member member : members)
        member.consumer.poll(Duration.ofMillis(20)).forEach(r -> values.add(r.value()));
    }
  }

  private static void expect(Object wanted, Object found) {
    if (!wanted.equals(found)) throw new AssertionError("expected " + wanted + ", found " + found);
  }
}
