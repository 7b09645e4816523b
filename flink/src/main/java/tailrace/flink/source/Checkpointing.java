package tailrace.flink.source;

import java.lang.reflect.Field;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.runtime.checkpoint.CheckpointCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import tailrace.flink.TailraceException;

/** How a job takes checkpoints, which Flink's interfaces do not tell a source. */
final class Checkpointing {
  private Checkpointing() {}

  static boolean isOn(SplitEnumeratorContext<?> context, boolean bounded) {
    CheckpointCoordinator checkpoints =
        ((OperatorCoordinator.Context) read(context, "operatorCoordinatorContext"))
            .getCheckpointCoordinator();
    if (checkpoints == null || !checkpoints.isPeriodicCheckpointingConfigured()) {
      return false;
    }
    TailraceException.require(
        bounded || !(Boolean) read(checkpoints, "unalignedCheckpointsEnabled"),
        "With unaligned checkpoints, a change could overtake the snapshot row that it replaces. "
            + "Set execution.checkpointing.unaligned.enabled to false.");
    return true;
  }

  private static Object read(Object owner, String name) {
    try {
      Field field = owner.getClass().getDeclaredField(name);
      field.setAccessible(true);
      return field.get(owner);
    } catch (ReflectiveOperationException e) {
      throw TailraceException.of(
          TailraceException.Kind.UNSUPPORTED,
          "This release of Flink has no " + name + ". Use one that docs/flink.md lists.");
    }
  }
}
