import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.util.concurrent.TimeUnit;

final class NettyPeer implements Peer {
  private interface Body extends Task, TimerTask {}

  // One turn covers the longest delay, so the worker never revisits a timer. A finer tick would
  // charge Netty for idle wake-ups.
  private final HashedWheelTimer timer = new HashedWheelTimer(10, TimeUnit.MILLISECONDS, 16384);

  @Override
  public Object schedule(Task task, long delayNanos) {
    return timer.newTimeout((Body) task, delayNanos, TimeUnit.NANOSECONDS);
  }

  @Override
  public boolean cancel(Object handle) {
    return ((Timeout) handle).cancel();
  }

  @Override
  public Task task(Runnable body) {
    return (Body) timeout -> body.run();
  }

  @Override
  public void stop() {
    timer.stop();
  }
}
