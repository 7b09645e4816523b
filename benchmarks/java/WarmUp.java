/** Lets the JVM compile a client's hot code before its clock starts. */
final class WarmUp {
  private static final long NANOS = 4_000_000_000L;

  interface Work {
    void run() throws Exception;
  }

  private WarmUp() {}

  static void repeat(Work work) throws Exception {
    for (long start = System.nanoTime(); System.nanoTime() - start < NANOS; ) {
      work.run();
    }
    System.gc();
  }
}
