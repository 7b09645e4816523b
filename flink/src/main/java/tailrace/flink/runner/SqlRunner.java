package tailrace.flink.runner;

import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Runs each argument as a statement of Flink SQL, under the settings that the job was submitted
 * with. Only the last may start a job.
 */
public final class SqlRunner {
  private SqlRunner() {}

  /** Returns once the job is submitted. */
  public static void main(String[] statements) {
    TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.newInstance().build());
    for (String statement : statements) {
      tables.executeSql(statement);
    }
  }
}
