package tailrace.flink.lookup;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import tailrace.flink.bridge.TableSpec;

/** Answers all keys that wait at once, in their order. While it does, the next batch grows. */
public class AsyncLookup extends AsyncLookupFunction {
  private static final long serialVersionUID = 1;

  private final TableSpec spec;
  private final ArrayList<String> key;
  private transient Dimension dimension;
  private transient BlockingQueue<Question> questions;
  private transient Thread server;

  public AsyncLookup(TableSpec spec, List<String> key) {
    this.spec = spec;
    this.key = new ArrayList<>(key);
  }

  @Override
  public void open(FunctionContext context) {
    dimension = new Dimension(spec, key, context.getMetricGroup());
    questions = new LinkedBlockingQueue<>();
    server = new Thread(this::serve, "tailrace lookup");
    server.setDaemon(true);
    server.start();
  }

  /** The key must not change until it is answered. */
  @Override
  public CompletableFuture<Collection<RowData>> asyncLookup(RowData keyRow) {
    Question question = new Question(keyRow);
    questions.add(question);
    return question;
  }

  private void serve() {
    try {
      while (true) {
        List<Question> batch = new ArrayList<>(List.of(questions.take()));
        questions.drainTo(batch);
        answer(batch);
      }
    } catch (InterruptedException expected) {
      // It is closed.
    }
  }

  private void answer(List<Question> batch) {
    try {
      List<List<RowData>> matches =
          dimension.find(batch.stream().map(one -> one.keyRow).collect(Collectors.toList()));
      for (int i = 0; i < batch.size(); i++) {
        batch.get(i).complete(matches.get(i));
      }
    } catch (RuntimeException | Error failure) {
      batch.forEach(question -> question.completeExceptionally(failure));
    }
  }

  @Override
  public void close() {
    if (dimension != null) {
      server.interrupt();
      dimension.close();
    }
  }

  private static final class Question extends CompletableFuture<Collection<RowData>> {
    final RowData keyRow;

    Question(RowData keyRow) {
      this.keyRow = keyRow;
    }
  }
}
