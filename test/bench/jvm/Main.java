import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Runs the timer and scheduler benchmarks on one peer, and writes Google Benchmark's JSON.
 *
 * <p>Arguments: the peer's name, its class, a filter and the output file.
 */
final class Main {
  private interface Body {
    Map<String, Double> run(Peer peer, int size) throws IOException;
  }

  private static final int MILLION = 1_000_000;
  private static final boolean QUICK = System.getenv("TICKWHEEL_BENCH_QUICK") != null;
  private static final int OPERATIONS = QUICK ? 200_000 : MILLION;

  // These outlive the measurement: the CPU time of a thread that has ended cannot be read.
  private static final ExecutorService PRODUCERS = Executors.newFixedThreadPool(2);

  private final Class<?> peerClass;
  private final Pattern filter;
  private final List<String> rows = new ArrayList<>();
  private boolean warm;

  private Main(Class<?> peerClass, Pattern filter) {
    this.peerClass = peerClass;
    this.filter = filter;
  }

  public static void main(String[] args) {
    try {
      var suite = new Main(Class.forName(args[1]), Pattern.compile(args[2]));
      for (int count : new int[] {1_000, 100_000, MILLION, 10 * MILLION}) {
        suite.measure("timers/" + args[0], count, Main::lifeCycle, count < MILLION ? 3 : 1);
      }
      if (args[0].equals("netty")) {
        suite.measure("scheduler/netty", 1, Main::replaceTasks, 3);
        suite.measure("scheduler/netty", 2, Main::replaceTasks, 3);
      }
      Files.writeString(
          Path.of(args[3]), "{\"benchmarks\": [" + String.join(",\n", suite.rows) + "]}\n");
    } catch (Exception | OutOfMemoryError e) {
      e.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private void measure(String prefix, int size, Body body, int repetitions) throws Exception {
    String name = prefix + "/" + size;
    if (!filter.matcher(name + "/").find() || (QUICK && size > MILLION)) return;
    if (!warm) {
      once(Main::lifeCycle, 50_000);
      once(Main::lifeCycle, 1_000);
      warm = true;
    }
    for (int i = 0; i < (QUICK ? 1 : repetitions); i++) {
      String figures =
          once(body, size)
              .entrySet()
              .stream()
              .map(figure -> "\"" + figure.getKey() + "\": " + figure.getValue().floatValue())
              .collect(Collectors.joining(", "));
      System.out.println(name + "  " + figures);
      rows.add("{\"run_name\": \"" + name + "\", \"run_type\": \"iteration\", " + figures + "}");
    }
  }

  private Map<String, Double> once(Body body, int size) throws Exception {
    var peer = (Peer) peerClass.getDeclaredConstructor().newInstance();
    try {
      return body.run(peer, size);
    } finally {
      peer.stop();
    }
  }

  private static double cpuNanos(Runnable work) throws IOException {
    long start = Meters.cpuNanos(true);
    work.run();
    return Meters.cpuNanos(false) - start;
  }

  /** Includes the worker's share, which it does later, but not the cost of waiting for it. */
  private static double settledCpuNanos(Population timers, Runnable work) throws IOException {
    timers.settle();
    double waiting = cpuNanos(timers::settle);
    Runnable settled = () -> {
      work.run();
      timers.settle();
    };
    return cpuNanos(settled) - waiting;
  }

  private static double median(double[] samples) {
    Arrays.sort(samples);
    return samples[samples.length / 2];
  }

  private static Map<String, Double> lifeCycle(Peer peer, int count) throws IOException {
    var random = new SplittableRandom(1);
    int sample = Math.min(count, MILLION);
    int rounds = count <= 1_000 ? 11 : 1;
    double[] samples = new double[rounds];
    var everyone = Population.Script.inOrder(count, random);
    var picks = Population.Script.atRandom(0, count, OPERATIONS, random);
    var victims = Population.Script.shuffled(count, sample, random);
    var result = new TreeMap<String, Double>();

    long before = Meters.liveBytes();
    var timers = new Population(peer, count);
    for (int round = 0; round < rounds; round++) {
      if (round != 0) timers.cancel(everyone);
      samples[round] = settledCpuNanos(timers, () -> timers.arm(everyone));
    }
    result.put("arm", median(samples) / count);
    result.put("bytes", (double) (Meters.liveBytes() - before) / count);
    Reference.reachabilityFence(everyone);

    result.put("rearm", settledCpuNanos(timers, () -> timers.rearm(picks)) / OPERATIONS);
    for (int round = 0; round < rounds; round++) {
      if (round != 0) timers.arm(victims);
      samples[round] = settledCpuNanos(timers, () -> timers.cancel(victims));
    }
    result.put("cancel", median(samples) / sample);
    result.put("expire", cpuNanos(timers.prepareBurst(victims)) / sample);
    return result;
  }

  private static Map<String, Double> replaceTasks(Peer peer, int producers) throws IOException {
    var random = new SplittableRandom(1);
    var timers = new Population(peer, MILLION);
    timers.arm(Population.Script.inOrder(MILLION, random));
    timers.settle();
    var shares = new ArrayList<Population.Script>();
    for (int i = 0; i < producers; i++) {
      int share = MILLION / producers;
      shares.add(
          Population.Script.atRandom(i * share, (i + 1) * share, OPERATIONS / producers, random));
    }
    // Long-lived timers belong in the old generation.
    System.gc();
    var result = new TreeMap<String, Double>();
    Runnable produce = () -> {
      long start = System.nanoTime();
      CompletableFuture
          .allOf(shares.stream()
                  .map(work -> CompletableFuture.runAsync(() -> timers.rearm(work), PRODUCERS))
                  .toArray(CompletableFuture<?>[] ::new))
          .join();
      result.put("wall", (double) (System.nanoTime() - start) / OPERATIONS);
    };
    result.put("cpu", settledCpuNanos(timers, produce) / OPERATIONS);
    return result;
  }
}
