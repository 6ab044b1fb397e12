import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

final class Meters {
  private Meters() {}

  /**
   * CPU time of every thread but the JIT compiler's, collectors included. The JVM's own figure
   * moves in steps of 10 ms. The reading is slow, so the caller's share is taken next to the work.
   */
  static long cpuNanos(boolean starting) throws IOException {
    long own = starting ? 0 : ownCpuNanos();
    String self = Path.of("/proc/thread-self").toRealPath().getFileName().toString();
    long others = 0;
    for (File task : new File("/proc/self/task").listFiles()) {
      if (task.getName().equals(self)) continue;
      try {
        if (Files.readString(task.toPath().resolve("comm")).contains("Compiler")) continue;
        others +=
            Long.parseLong(Files.readString(task.toPath().resolve("schedstat")).split(" ")[0]);
      } catch (IOException e) {
        // A thread may end between the listing and the read.
        if (task.exists()) throw e;
      }
    }
    return others + (starting ? ownCpuNanos() : own);
  }

  static long liveBytes() {
    // Netty's timer has a finalizer, so an earlier one takes two collections to go.
    System.gc();
    System.runFinalization();
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  private static long ownCpuNanos() {
    return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
  }
}
