package tailrace.flink.source;

import java.util.List;
import org.apache.flink.api.connector.source.SourceEvent;

/** What readers and their enumerator tell each other. */
final class Events {
  private Events() {}

  /** A reader's first word, with the splits that Flink has restored to it. */
  static final class Joined implements SourceEvent {
    private static final long serialVersionUID = 1;

    final byte[][] unfinished;
    final byte[][] finished;

    Joined(List<Split> restored) {
      unfinished = select(restored, false);
      finished = select(restored, true);
    }

    private static byte[][] select(List<Split> splits, boolean isFinished) {
      return splits.stream()
          .filter(split -> split.isFinished == isFinished)
          .map(split -> split.bytes)
          .toArray(byte[][]::new);
    }
  }

  static final class Finished implements SourceEvent {
    private static final long serialVersionUID = 1;

    final byte[] split;

    Finished(byte[] split) {
      this.split = split;
    }
  }

  enum Signal implements SourceEvent {
    /** To a reader: the enumerator has heard of its oldest finished split. */
    NOTED,
    /** To a reader: no split is coming for now. */
    IDLE,
    /** From a reader: it has given the last record that was asked for. */
    ENDED
  }
}
