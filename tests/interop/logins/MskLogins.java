// A broker's half of MSK's two IAM logins. A key's id is AKIA-NAME, or ASIA-NAME-EXPIRY for a temporary one, and
// its secret and session token follow from that, as in clouds.py. NAME becomes the principal.

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.security.MessageDigest;
import java.security.Provider;
import java.security.Security;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.*;
import java.util.concurrent.atomic.AtomicInteger;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.Subject;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.CallbackHandler;
import javax.security.auth.login.AppConfigurationEntry;
import javax.security.auth.spi.LoginModule;
import javax.security.sasl.SaslServer;
import javax.security.sasl.SaslServerFactory;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.secured.BasicOAuthBearerToken;

public class MskLogins {
  static final String REGION = "eu-west-1";
  static final AtomicInteger hastyLogins = new AtomicInteger();

  static void require(boolean holds, String refusal) {
    if (!holds) throw new SaslAuthenticationException(refusal);
  }

  static byte[] hmac(byte[] key, String text) throws Exception {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    return mac.doFinal(text.getBytes(UTF_8));
  }

  static String sha256(String text) throws Exception {
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
  }

  // Returns the principal. The fields' names are in lower case.
  static String verify(Map<String, String> fields, String host) throws Exception {
    String time = fields.get("x-amz-date");
    String[] credential = fields.get("x-amz-credential").split("/", 2);
    String id = credential[0];
    String[] parts = id.split("-");
    String scope = time.substring(0, 8) + "/" + REGION + "/kafka-cluster/aws4_request";
    require(credential[1].equals(scope) && fields.get("action").equals("kafka-cluster:Connect"), "Wrong scope");
    Instant signed = Instant.from(DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'").withZone(ZoneOffset.UTC).parse(time));
    require(Math.abs(signed.getEpochSecond() - Instant.now().getEpochSecond()) < 900, "Signature expired");
    if (parts[0].equals("ASIA")) {
      require(("token/of+" + id + "==").equals(fields.get("x-amz-security-token")), "Wrong session token");
      require(Long.parseLong(parts[2]) >= Instant.now().getEpochSecond(), "The key has expired");
    }

    StringJoiner query = new StringJoiner("&");
    for (String name : List.of("Action", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires",
        "X-Amz-Security-Token", "X-Amz-SignedHeaders")) {
      String value = fields.get(name.toLowerCase(Locale.ROOT));
      if (value != null) query.add(name + "=" + URLEncoder.encode(value, UTF_8));
    }
    String request = String.join("\n", "GET", "/", query.toString(), "host:" + host, "", "host", sha256(""));
    byte[] key = ("AWS4secret-of-" + id).getBytes(UTF_8);
    for (String part : scope.split("/")) key = hmac(key, part);
    byte[] signature = hmac(key, String.join("\n", "AWS4-HMAC-SHA256", time, scope, sha256(request)));
    require(HexFormat.of().formatHex(signature).equals(fields.get("x-amz-signature")), "Access denied");
    require(!parts[1].equals("hasty") || hastyLogins.incrementAndGet() > 2, "Too many connects");
    System.out.println("IAM login of " + id);
    return parts[1];
  }

  public static class Server implements SaslServer {
    private String principal;

    @SuppressWarnings("unchecked")
    public byte[] evaluateResponse(byte[] message) {
      try {
        Map<String, String> fields = new ObjectMapper().readValue(message, Map.class);
        require(fields.get("version").equals("2020_10_22") && Set.of("127.0.0.1", "localhost").contains(fields.get("host")), "Wrong host");
        principal = verify(fields, fields.get("host"));
      } catch (Exception refusal) {
        throw new SaslAuthenticationException(refusal.getMessage());
      }
      return "{\"version\":\"2020_10_22\",\"request-id\":\"1\"}".getBytes(UTF_8);
    }

    public String getMechanismName() { return "AWS_MSK_IAM"; }
    public boolean isComplete() { return principal != null; }
    public String getAuthorizationID() { return principal; }
    public Object getNegotiatedProperty(String name) { return null; }
    public byte[] wrap(byte[] bytes, int at, int size) { throw new IllegalStateException(); }
    public byte[] unwrap(byte[] bytes, int at, int size) { throw new IllegalStateException(); }
    public void dispose() {}
  }

  public static class Factory implements SaslServerFactory {
    public SaslServer createSaslServer(String mechanism, String protocol, String host, Map<String, ?> keys, CallbackHandler handler) {
      return new Server();
    }

    public String[] getMechanismNames(Map<String, ?> keys) { return new String[] {"AWS_MSK_IAM"}; }
  }

  public static class Module implements LoginModule {
    static {
      Provider provider = new Provider("MskLogins", "1", "AWS_MSK_IAM for a broker") {};
      provider.put("SaslServerFactory.AWS_MSK_IAM", Factory.class.getName());
      Security.addProvider(provider);
    }

    public void initialize(Subject subject, CallbackHandler handler, Map<String, ?> state, Map<String, ?> options) {}
    public boolean login() { return true; }
    public boolean commit() { return true; }
    public boolean abort() { return false; }
    public boolean logout() { return true; }
  }

  public static class TokenValidator implements AuthenticateCallbackHandler {
    public void handle(Callback[] callbacks) {
      if (!(callbacks[0] instanceof OAuthBearerValidatorCallback callback)) return;
      try {
        URI url = new URI(new String(Base64.getUrlDecoder().decode(callback.tokenValue()), UTF_8));
        require(url.getHost().equals("kafka." + REGION + ".amazonaws.com"), "Wrong host");
        Map<String, String> fields = new HashMap<>();
        for (String field : url.getRawQuery().split("&")) {
          String[] halves = field.split("=", 2);
          fields.put(halves[0].toLowerCase(Locale.ROOT), URLDecoder.decode(halves[1], UTF_8));
        }
        long now = System.currentTimeMillis();
        callback.token(new BasicOAuthBearerToken(callback.tokenValue(), Set.of(), now + 900_000, verify(fields, url.getHost()), now));
      } catch (Exception refusal) {
        callback.error(refusal.getMessage(), null, null);
      }
    }

    public void configure(Map<String, ?> keys, String mechanism, List<AppConfigurationEntry> entries) {}
    public void close() {}
  }
}
