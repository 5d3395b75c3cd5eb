import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

import com.fasterxml.jackson.databind.ObjectMapper;
// Exit is in the first up to Kafka 4.3, and in the second from 4.4.
import org.apache.kafka.common.utils.*;
import org.apache.kafka.common.utils.internals.*;

/**
 * Runs main methods one after another in one JVM, which spares a start for each. It reads a JSON
 * line with the class, arguments and input, and writes one with the status and the output.
 */
public class Runner {
  public record Job(String program, String[] arguments, String input) {}

  private static class Exited extends Error {}

  public static void main(String[] unused) throws Exception {
    var json = new ObjectMapper();
    var jobs = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    PrintStream results = System.out;
    // Scala keeps the first stream that it sees, so one serves every job.
    var output = new ByteArrayOutputStream();
    System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
    for (String line; (line = jobs.readLine()) != null; output.reset()) {
      int status = run(json.readValue(line, Job.class));
      results.println(json.writeValueAsString(
          Map.of("status", status, "output", output.toString(StandardCharsets.UTF_8))));
    }
    Runtime.getRuntime().halt(0);
  }

  private static int run(Job job) throws Exception {
    List<Integer> statuses = new ArrayList<>();
    List<Runnable> hooks = new ArrayList<>();
    Exit.setExitProcedure((status, message) -> {
      statuses.add(status);
      throw new Exited();
    });
    Exit.setShutdownHookAdder((name, hook) -> hooks.add(hook));
    System.setIn(new ByteArrayInputStream(job.input().getBytes(StandardCharsets.UTF_8)));
    try {
      Class.forName(job.program()).getMethod("main", String[].class).invoke(null, (Object) job.arguments());
    } catch (InvocationTargetException failure) {
      if (statuses.isEmpty()) failure.getCause().printStackTrace(System.out);
      statuses.add(1);
    }
    hooks.forEach(Runnable::run);
    return statuses.isEmpty() ? 0 : statuses.get(0);
  }
}
