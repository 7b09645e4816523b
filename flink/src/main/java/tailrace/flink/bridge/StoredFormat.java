package tailrace.flink.bridge;

import tailrace.flink.TailraceException;

/** The version of what the Java side puts around the engine's bytes in a savepoint. */
public final class StoredFormat {
  public static final int VERSION = 1;

  private StoredFormat() {}

  /** Throws for one that this release cannot read. */
  public static void check(int version) {
    if (version != VERSION) {
      throw TailraceException.of(
          TailraceException.Kind.CONTINUITY,
          String.format(
              "The savepoint has format version %d, and this jar reads version %d. Upgrade it.",
              version, VERSION));
    }
  }
}
