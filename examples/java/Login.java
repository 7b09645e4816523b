import org.apache.flink.configuration.Configuration;
import tailrace.flink.hologres.HologresConfigs;

/**
 * What the three examples share. Each takes ENDPOINT DATABASE USERNAME, and the password from the
 * variable TAILRACE_SECRET_HOLOGRES_PASSWORD.
 */
final class Login {
  private Login() {}

  static Configuration of(String[] arguments, String table) {
    Configuration config = new Configuration();
    config.setString(HologresConfigs.ENDPOINT, arguments[0]);
    config.setString(HologresConfigs.DATABASE, arguments[1]);
    config.setString(HologresConfigs.USERNAME, arguments[2]);
    config.setString(HologresConfigs.PASSWORD, "${secret_values.HOLOGRES_PASSWORD}");
    config.setString(HologresConfigs.TABLE, table);
    return config;
  }
}
