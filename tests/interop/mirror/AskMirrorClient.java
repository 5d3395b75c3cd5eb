import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.connect.mirror.RemoteClusterUtils;

/** Prints what Kafka's own client library reads: BOOTSTRAP_SERVERS SOURCE_ALIAS GROUP. */
public class AskMirrorClient {
  public static void main(String[] arguments) throws Exception {
    Map<String, Object> site = new HashMap<>(Map.of("bootstrap.servers", arguments[0]));
    String alias = arguments[1];
    System.out.println("upstream " + RemoteClusterUtils.upstreamClusters(site).contains(alias));
    System.out.println("hops " + RemoteClusterUtils.replicationHops(site, alias));
    System.out.println(
        "checkpoints " + RemoteClusterUtils.checkpointTopics(site).contains(alias + ".checkpoints.internal"));
    RemoteClusterUtils.translateOffsets(site, alias, arguments[2], Duration.ofSeconds(60))
        .forEach((partition, position) ->
            System.out.println(partition + " " + position.offset() + " " + position.metadata()));
  }
}
