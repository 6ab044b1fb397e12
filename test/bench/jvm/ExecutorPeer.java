import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

final class ExecutorPeer implements Peer {
  private interface Body extends Task, Runnable {}

  private final ScheduledThreadPoolExecutor executor = new ScheduledThreadPoolExecutor(1);

  ExecutorPeer() {
    // Otherwise a cancelled task stays in the heap until its deadline.
    executor.setRemoveOnCancelPolicy(true);
  }

  @Override
  public Object schedule(Task task, long delayNanos) {
    return executor.schedule((Body) task, delayNanos, TimeUnit.NANOSECONDS);
  }

  @Override
  public boolean cancel(Object handle) {
    return ((Future<?>) handle).cancel(false);
  }

  @Override
  public Task task(Runnable body) {
    return (Body) body::run;
  }

  @Override
  public void stop() {
    executor.getQueue().clear();
    executor.shutdownNow();
  }
}
