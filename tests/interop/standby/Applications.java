import java.io.FileReader;
import java.time.Duration;
import java.util.List;
import java.util.Properties;

import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Produced;

/** Arguments: a file of client settings, a topic, and then "count" or "take" and their own. */
public class Applications {
  public static void main(String[] arguments) throws Exception {
    var settings = new Properties();
    settings.load(new FileReader(arguments[0]));
    if (arguments[2].equals("take")) {
      take(settings, arguments[1], Integer.parseInt(arguments[3]));
      return;
    }
    for (String protocol : List.of("classic", "streams")) count(settings, arguments[1], protocol);
    Thread.sleep(Long.MAX_VALUE);
  }

  /** Prints the values that a share group gets, until it has that many. */
  static void take(Properties settings, String topic, int wanted) {
    try (var consumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(topic));
      while (wanted > 0) {
        for (var record : consumer.poll(Duration.ofMillis(200))) {
          System.out.println(record.value());
          wanted--;
        }
      }
      consumer.commitSync();
    }
  }

  /** Counts equal values into TOPIC-PROTOCOL-counts, as the application TOPIC-PROTOCOL, until it is stopped. */
  static void count(Properties common, String topic, String protocol) {
    var text = Serdes.String();
    var builder = new StreamsBuilder();
    builder.stream(topic, Consumed.with(text, text))
        .groupBy((key, value) -> value, Grouped.with(text, text))
        .count()
        .toStream()
        .mapValues(String::valueOf)
        .to(topic + "-" + protocol + "-counts", Produced.with(text, text));
    var settings = new Properties();
    settings.putAll(common);
    settings.put("application.id", topic + "-" + protocol);
    settings.put("group.protocol", protocol);
    settings.put("processing.guarantee", "exactly_once_v2");
    if (protocol.equals("classic")) settings.put("session.timeout.ms", 6000);
    var streams = new KafkaStreams(builder.build(), settings);
    var leaving = CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> streams.close(leaving)));
    streams.start();
  }
}
