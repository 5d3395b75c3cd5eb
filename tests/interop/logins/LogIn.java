// Logs in with Kafka's Java client, once for each properties file, and prints how that went.

import java.io.FileReader;
import java.util.Properties;
import org.apache.kafka.clients.admin.Admin;

public class LogIn {
  public static void main(String[] files) throws Exception {
    for (String file : files) {
      Properties settings = new Properties();
      settings.load(new FileReader(file));
      try (Admin admin = Admin.create(settings)) {
        admin.describeCluster().clusterId().get();
        System.out.println("accepted");
      } catch (Exception failure) {
        Throwable cause = failure;
        while (cause.getCause() != null) cause = cause.getCause();
        System.out.println(String.valueOf(cause).replace('\n', ' '));
      }
    }
    System.exit(0);
  }
}
