import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Produced;

/**
 * Runs the named clients with default settings, and prints a line for each Event of tests/harness/gateway.py.
 * Arguments: bootstrap, topic, partitions, a folder, and the names. Producers stop once it has a file "stop".
 * The variable CLIENT_TIMEOUT_MS, if set, is the timeout of transactions and of classic members' sessions.
 */
public class Clients {
  static String bootstrap;
  static String topic;
  static int partitions;
  static Path folder;
  static String timeoutMs = System.getenv("CLIENT_TIMEOUT_MS");

  public static void main(String[] arguments) {
    bootstrap = arguments[0];
    topic = arguments[1];
    partitions = Integer.parseInt(arguments[2]);
    folder = Path.of(arguments[3]);
    for (String name : List.of(arguments).subList(4, arguments.length)) {
      new Thread(() -> {
        try {
          if (name.endsWith("idempotent")) write(name);
          else if (name.endsWith("transactional")) writeInTransactions(name);
          else if (name.startsWith("count-")) count(name);
          else read(name);
        } catch (Exception failure) {
          note("died", name, -1, -1, failure);
        }
      }).start();
    }
  }

  static void note(String kind, String name, int partition, long offset, Object value) {
    System.out.println(String.join("\t", "event", kind, name, "" + partition, "" + offset, "" + value, "" + System.currentTimeMillis()));
  }

  static Properties settings(String name) {
    var settings = new Properties();
    settings.put("bootstrap.servers", bootstrap);
    settings.put("client.id", name);
    return settings;
  }

  static void write(String name) throws Exception {
    try (var producer = new KafkaProducer<>(settings(name), new StringSerializer(), new StringSerializer())) {
      for (int number = 0; !Files.exists(folder.resolve("stop")); number++) {
        String value = name + ":" + number;
        producer.send(new ProducerRecord<>(topic, number % partitions, null, value), (place, failure) -> {
          if (failure == null) note("wrote", name, place.partition(), place.offset(), value);
          else note("died", name, -1, -1, failure);
        });
        Thread.sleep(20);
      }
    }
    note("stopped", name, -1, -1, "");
  }

  static void writeInTransactions(String name) throws Exception {
    var settings = settings(name);
    settings.put("transactional.id", topic + "-" + name);
    if (timeoutMs != null) settings.put("transaction.timeout.ms", timeoutMs);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      for (int number = 0; !Files.exists(folder.resolve("stop")); number++) {
        String value = name + ":" + number;
        List<Future<RecordMetadata>> sent = new ArrayList<>();
        producer.beginTransaction();
        try {
          for (int index = 0; index < partitions; index++) sent.add(producer.send(new ProducerRecord<>(topic, index, null, value)));
          producer.commitTransaction();
        } catch (KafkaException failure) {
          note("aborted", name, -1, -1, failure);
          producer.abortTransaction(); // It throws after a fatal error.
          continue;
        }
        for (var place : sent) note("wrote", name, place.get().partition(), place.get().offset(), value);
        Thread.sleep(50);
      }
    }
    note("stopped", name, -1, -1, "");
  }

  static void read(String name) {
    var settings = settings(name);
    boolean isManual = name.endsWith("-manual");
    settings.put("auto.offset.reset", "earliest");
    settings.put("isolation.level", "read_committed");
    settings.put("group.id", topic + "-" + name);
    settings.put("group.protocol", name.contains("consumer") ? "consumer" : "classic");
    if (timeoutMs != null && !name.contains("consumer")) settings.put("session.timeout.ms", timeoutMs);
    if (name.contains("sticky"))
      settings.put("partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
    settings.put("enable.auto.commit", "" + !isManual);
    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    if (name.endsWith("assign")) {
      consumer.assign(IntStream.range(0, partitions).mapToObj(index -> new TopicPartition(topic, index)).toList());
    } else {
      consumer.subscribe(List.of(topic), new ConsumerRebalanceListener() {
        public void onPartitionsAssigned(Collection<TopicPartition> assigned) {}

        public void onPartitionsRevoked(Collection<TopicPartition> revoked) {
          try {
            if (isManual) consumer.commitSync();
          } catch (KafkaException failure) {
            note("aborted", name, -1, -1, failure);
          }
        }
      });
    }
    while (true) {
      for (var record : consumer.poll(Duration.ofMillis(100))) note("read", name, record.partition(), record.offset(), record.value());
    }
  }

  /** Counts each writer's records into the topic TOPIC-NAME, on the group protocol that ends the name. */
  static void count(String name) {
    var text = Serdes.String();
    var builder = new StreamsBuilder();
    builder.stream(topic, Consumed.with(text, text))
        .groupBy((key, value) -> value.split(":")[0], Grouped.with(text, text))
        .count()
        .toStream()
        .mapValues(String::valueOf)
        .to(topic + "-" + name, Produced.with(text, text));
    var settings = settings(name);
    settings.put("application.id", topic + "-" + name);
    settings.put("group.protocol", name.substring("count-".length()));
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("state.dir", folder.toString());
    var streams = new KafkaStreams(builder.build(), settings);
    streams.setStateListener((state, before) -> {
      if (state == KafkaStreams.State.PENDING_ERROR) note("died", name, -1, -1, state);
    });
    streams.start();
  }
}
