/** A JVM timer facility. Handles are the facility's own objects, so none pays for a wrapper. */
interface Peer {
  Object schedule(Task task, long delayNanos);

  /** Returns whether this prevented a run. */
  boolean cancel(Object handle);

  /** Adapts a function once, for any number of timers. */
  Task task(Runnable body);

  void stop();

  interface Task {}
}
