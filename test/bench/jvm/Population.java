import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** Pending timers on one peer, and the operations that are timed on them. */
final class Population {
  /** Work that is drawn before it is timed. Delays are 30 to 90 s. */
  record Script(int[] timers, int[] delayMicros) {
    static Script of(int[] timers, SplittableRandom random) {
      return new Script(timers, random.ints(timers.length, 30_000_000, 90_000_000).toArray());
    }

    static Script inOrder(int count, SplittableRandom random) {
      return of(IntStream.range(0, count).toArray(), random);
    }

    static Script atRandom(int from, int to, int count, SplittableRandom random) {
      return of(random.ints(count, from, to).toArray(), random);
    }

    static Script shuffled(int timers, int count, SplittableRandom random) {
      int[] order = IntStream.range(0, timers).toArray();
      int[] picked = new int[count];
      for (int i = 0; i < count; i++) {
        int other = random.nextInt(i, timers);
        picked[i] = order[other];
        order[other] = order[i];
      }
      return of(picked, random);
    }
  }

  private static final long BURST_WINDOW_NANOS = 20_000_000;

  private final Peer peer;
  private final Object[] handles;
  private final Peer.Task counted;
  private final long grace;
  private long fired; // Written by the worker alone, and read after a marker has run there.

  Population(Peer peer, int count) {
    this.peer = peer;
    handles = new Object[count];
    // The largest population can take longer to measure than its shortest delay.
    grace = count > 1_000_000 ? TimeUnit.SECONDS.toNanos(60) : 0;
    counted = peer.task(() -> fired++);
  }

  void arm(Script work) {
    for (int i = 0; i < work.timers.length; i++) {
      handles[work.timers[i]] = peer.schedule(counted, grace + work.delayMicros[i] * 1000L);
    }
  }

  void rearm(Script work) {
    for (int i = 0; i < work.timers.length; i++) {
      int timer = work.timers[i];
      check(peer.cancel(handles[timer]), "the replaced timer was pending");
      handles[timer] = peer.schedule(counted, grace + work.delayMicros[i] * 1000L);
    }
  }

  void cancel(Script work) {
    for (int timer : work.timers) {
      check(peer.cancel(handles[timer]), "the cancelled timer was pending");
      handles[timer] = null;
    }
  }

  /** Waits until the worker has taken in everything so far. */
  void settle() {
    marker(0).join();
  }

  /** Arms a burst, and returns what runs it. The worker is held until all are due. */
  Runnable prepareBurst(Script work) {
    long first = System.nanoTime() + 30_000_000 + 1500L * work.timers.length;
    long goal = fired + work.timers.length;
    var gate = new CompletableFuture<Void>();
    peer.schedule(peer.task(gate::join), first - 15_000_000 - System.nanoTime());
    for (int i = 0; i < work.timers.length; i++) {
      long due = first + work.delayMicros[i] * 1000L % BURST_WINDOW_NANOS;
      handles[work.timers[i]] = peer.schedule(counted, due - System.nanoTime());
    }
    long last = first + BURST_WINDOW_NANOS;
    var done = marker(last + 10_000_000 - System.nanoTime());
    while (System.nanoTime() < last) LockSupport.parkNanos(last - System.nanoTime());
    return () -> {
      gate.complete(null);
      done.join();
      // Delays are relative, so a pause inside `schedule` can push a timer past the marker.
      for (int tries = 0; fired < goal && tries < 500; tries++) marker(10_000_000).join();
      check(fired == goal, "every timer of the burst fired once");
    };
  }

  private CompletableFuture<Void> marker(long delayNanos) {
    var reached = new CompletableFuture<Void>();
    peer.schedule(peer.task(() -> reached.complete(null)), delayNanos);
    return reached.orTimeout(60, TimeUnit.SECONDS);
  }

  private static void check(boolean holds, String expectation) {
    if (!holds) throw new IllegalStateException("expected that " + expectation);
  }
}
