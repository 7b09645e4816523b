package tailrace.flink.sink;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import tailrace.flink.bridge.StoredFormat;

/**
 * A writer's records that wait for a checkpoint to complete. They lie in local files with no name,
 * so a long wait costs no memory, and a crash leaves nothing behind.
 *
 * <p>Stored, they are the format's version, each record after its length, and a length of zero.
 */
final class Journal implements Closeable {
  /** Stands for the checkpoint that has not begun yet. */
  static final long NEXT = Long.MAX_VALUE;
  /** Stands for the checkpoint from which this run started. */
  static final long RESTORED = Long.MIN_VALUE;

  private final Path folder;
  /** By the first checkpoint that holds them. */
  private final NavigableMap<Long, FileChannel> parts = new TreeMap<>();

  Journal(Path folder) {
    this.folder = folder;
  }

  /** Takes over what an earlier run has stored. */
  void load(InputStream stored) throws IOException {
    DataInputStream in = new DataInputStream(stored);
    StoredFormat.check(in.readInt());
    for (int size = in.readInt(); size != 0; size = in.readInt()) {
      write(in.readNBytes(size), Channels.newOutputStream(part(RESTORED)));
    }
  }

  boolean isEmpty() {
    return parts.isEmpty();
  }

  void add(byte[] record) throws IOException {
    if (record.length > 0) {
      write(record, Channels.newOutputStream(part(NEXT)));
    }
  }

  private FileChannel part(long checkpoint) throws IOException {
    if (!parts.containsKey(checkpoint)) {
      Path file = Files.createTempFile(folder, "tailrace", null);
      parts.put(checkpoint, FileChannel.open(file, READ, WRITE, DELETE_ON_CLOSE));
    }
    return parts.get(checkpoint);
  }

  private static void write(byte[] record, OutputStream out) throws IOException {
    new DataOutputStream(out).writeInt(record.length);
    out.write(record);
  }

  /** Writes all that waits, as an earlier checkpoint may never complete, and one more record. */
  void store(long checkpoint, byte[] last, OutputStream stored) throws IOException {
    if (parts.containsKey(NEXT)) {
      parts.put(checkpoint, parts.remove(NEXT));
    }
    DataOutputStream out = new DataOutputStream(stored);
    out.writeInt(StoredFormat.VERSION);
    for (FileChannel part : parts.values()) {
      Channels.newInputStream(part.position(0)).transferTo(out);
    }
    if (last.length > 0) {
      write(last, out);
    }
    out.writeInt(0);
  }

  /** Gives, and forgets, the records of this checkpoint and of those before it. */
  void release(long checkpoint, Consumer<byte[]> deliver) throws IOException {
    while (!parts.isEmpty() && parts.firstKey() <= checkpoint) {
      try (FileChannel part = parts.pollFirstEntry().getValue()) {
        DataInputStream in = new DataInputStream(Channels.newInputStream(part.position(0)));
        while (part.position() < part.size()) {
          deliver.accept(in.readNBytes(in.readInt()));
        }
      }
    }
  }

  @Override
  public void close() throws IOException {
    for (FileChannel part : parts.values()) {
      part.close();
    }
  }
}
