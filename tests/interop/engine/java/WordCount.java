import java.util.List;
import java.util.Properties;

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Produced;

/** Counts the words of "lines" into "counts" until it is killed. Arguments: bootstrap, state folder, protocol. */
public class WordCount {
  public static void main(String[] arguments) {
    var text = Serdes.String();
    var builder = new StreamsBuilder();
    builder.stream("lines", Consumed.with(text, text))
        .flatMapValues(line -> List.of(line.split(" ")))
        .groupBy((key, word) -> word, Grouped.with(text, text))
        .count()
        .toStream()
        .mapValues(String::valueOf)
        .to("counts", Produced.with(text, text));

    var settings = new Properties();
    settings.put("application.id", "word-count");
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("state.dir", arguments[1]);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("group.protocol", arguments[2]);
    // A successor takes over at once, rather than after a session.
    if (arguments[2].equals("classic")) settings.put("main.consumer.group.instance.id", "only");
    else settings.put("num.stream.threads", 2);
    new KafkaStreams(builder.build(), settings).start();
  }
}
