package tailrace.flink.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The engine's {@code tailrace/hosting.h}, which says what each call means. A {@code task} is the
 * handle that a {@link NativeTask} lends, and a {@code spec} is a {@link TableSpec} as JSON.
 */
public final class Native {
  private static final Logger LOG = LoggerFactory.getLogger("tailrace");

  static {
    NativeLibrary.load();
  }

  /** Takes a coordinator's orders. */
  public interface Dispatch {
    int READ = 0;
    int IDLE = 1;
    int FINISH = 2;

    void send(int reader, int order, byte[] assignment);
  }

  private Native() {}

  /** Called by the native library, on any thread. */
  private static void log(boolean isWarning, byte[] message) {
    String text = new String(message, UTF_8);
    if (isWarning) {
      LOG.warn(text);
    } else {
      LOG.info(text);
    }
  }

  static native ByteBuffer view(long address, int size);

  static native long create();

  static native void stop(long task);

  static native void destroy(long task);

  static native byte[] metrics(long task);

  static native byte[] inspectSource(long task, byte[] spec);

  static native void checkQuery(byte[] spec);

  static native boolean needsBeforeImages(byte[] spec);

  public static native void openCoordinator(
      long task, byte[] spec, int readers, byte[] name, byte[] savedOrNull);

  public static native void join(long task, int reader, byte[][] unfinished, byte[][] finished);

  public static native void onFinished(long task, int reader, byte[] split);

  public static native void onEnded(long task);

  public static native void advance(long task, Dispatch dispatch);

  public static native byte[] saveCoordinator(long task, long checkpoint);

  public static native void completeCoordinator(long task, long checkpoint);

  public static native void openReader(long task, byte[] spec);

  public static native void assign(long task, byte[] assignment);

  public static native void onIdle(long task);

  public static native void poll(long task, int millis, Received into);

  public static native byte[][] saveReader(long task, long checkpoint);

  public static native void completeReader(long task, long checkpoint);

  public static native void openLookup(long task, byte[] spec);

  public static native int[] find(long task, Layout keys, Received into);

  public static native void openWriter(long task, byte[] spec);

  public static native byte[] write(long task, Layout rows, byte[] kinds);

  public static native void flush(long task);

  public static native byte[] prepare(long task, boolean isLast);

  public static native byte[] unfinished(long task);

  public static native void deliver(long task, byte[] record);

  public static native void settle(long task);
}
