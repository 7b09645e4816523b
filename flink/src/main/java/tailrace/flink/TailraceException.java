package tailrace.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/** A failure of the engine. The message starts with its kind, and names the cause and remedy. */
public class TailraceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** In the order of the engine's ErrorKind. */
  public enum Kind {
    INVALID_ARGUMENT,
    INVALID_TYPE,
    CONNECTION_FAILED,
    TIMED_OUT,
    AUTHENTICATION,
    PERMISSION_DENIED,
    NOT_FOUND,
    SETUP,
    SCHEMA,
    DATA,
    CONTINUITY,
    UNSUPPORTED,
    CANCELLED,
    OTHER
  }

  /** One that no change on a server can mend, so Flink does not restart the job. */
  @ThrowableAnnotation(ThrowableType.NonRecoverableError)
  public static final class Permanent extends TailraceException {
    private static final long serialVersionUID = 1;

    private Permanent(Kind kind, String message) {
      super(kind, message);
    }
  }

  private final Kind kind;

  private TailraceException(Kind kind, String message) {
    super("[" + kind + "] " + message);
    this.kind = kind;
  }

  /** The failure of this kind. */
  public static TailraceException of(Kind kind, String message) {
    switch (kind) {
      case INVALID_ARGUMENT:
      case INVALID_TYPE:
      case CONTINUITY:
      case UNSUPPORTED:
        return new Permanent(kind, message);
      default:
        return new TailraceException(kind, message);
    }
  }

  /** Called by the native library. */
  private static RuntimeException of(int kind, byte[] message) {
    return of(Kind.values()[kind], new String(message, UTF_8));
  }

  /** Throws unless the arguments go together. */
  public static void require(boolean condition, String format, Object... arguments) {
    if (!condition) {
      throw of(Kind.INVALID_ARGUMENT, String.format(format, arguments));
    }
  }

  public Kind kind() {
    return kind;
  }
}
