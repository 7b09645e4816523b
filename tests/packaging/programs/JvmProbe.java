/** Loads the engine as Flink does: on a thread that then exits, while later ones go on reading. */
final class JvmProbe {
  private static native long countLargeOrders();

  private static void onNewThread(Runnable work) throws InterruptedException {
    Thread thread = new Thread(work);
    thread.start();
    thread.join();
  }

  public static void main(String[] arguments) throws InterruptedException {
    onNewThread(
        () -> {
          System.load(arguments[0]);
          System.out.println(countLargeOrders());
        });
    // A new thread may be given the memory, and so the identity, of the one that has gone.
    for (int i = 0; i < 3; i++) {
      onNewThread(() -> System.out.println(countLargeOrders()));
    }
  }
}
