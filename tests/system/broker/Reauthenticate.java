import java.io.FileReader;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Reauthenticate CLIENT_FILE TOPIC: writes until it has renewed its session twice, and prints how many records. */
public class Reauthenticate {
  static double total(KafkaProducer<?, ?> producer, String name) {
    return producer.metrics().entrySet().stream()
        .filter(metric -> metric.getKey().name().equals(name))
        .mapToDouble(metric -> (Double) metric.getValue().metricValue())
        .sum();
  }

  public static void main(String[] arguments) throws Exception {
    var settings = new Properties();
    settings.load(new FileReader(arguments[0]));
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      int written = 0;
      for (; total(producer, "successful-reauthentication-total") < 2; ++written) {
        producer.send(new ProducerRecord<>(arguments[1], "record")).get();
        Thread.sleep(20);
      }
      if (total(producer, "failed-reauthentication-total") > 0) throw new AssertionError("a renewal failed");
      System.out.println(written);
    }
  }
}
