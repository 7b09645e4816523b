package tailrace.flink.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.util.FileUtils;

/** Loads the libraries that the jar carries. */
final class NativeLibrary {
  private static final String PLATFORM =
      System.getProperty("os.name") + "-" + System.getProperty("os.arch");

  private NativeLibrary() {}

  /** They pass through a private folder, which is gone again once they are loaded. */
  static void load() {
    try (InputStream index = open("index")) {
      Path folder = Files.createTempDirectory("tailrace");
      try {
        for (String name : new String(index.readAllBytes(), UTF_8).split("\n")) {
          try (InputStream library = open(name)) {
            Files.copy(library, folder.resolve(name));
          }
        }
        System.load(folder.resolve("libtailrace_flink.so").toString());
      } finally {
        FileUtils.deleteDirectory(folder.toFile());
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot unpack tailrace's libraries in java.io.tmpdir.", e);
    } catch (UnsatisfiedLinkError e) {
      throw new IllegalStateException(
          "Cannot load tailrace's libraries. Build the jar on a system no newer than this one, and "
              + "point java.io.tmpdir at a folder that is not mounted noexec.",
          e);
    }
  }

  private static InputStream open(String name) {
    InputStream stream =
        NativeLibrary.class.getResourceAsStream("/tailrace/native/" + PLATFORM + "/" + name);
    if (stream == null) {
      throw new IllegalStateException(
          "This jar was not built for " + PLATFORM + ". Run scripts/build-flink on such a system.");
    }
    return stream;
  }
}
