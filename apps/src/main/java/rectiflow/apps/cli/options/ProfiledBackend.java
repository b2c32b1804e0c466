package rectiflow.apps.cli.options;

import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.ProfileEntry;
import rectiflow.core.backend.Session;
import rectiflow.core.graph.Graph;

/** A backend that prints its per-op profile when it is closed. */
record ProfiledBackend(Backend backend, PrintWriter out) implements Backend {
  private static final int MAX_ROWS = 40;

  ProfiledBackend {
    if (backend.profile().isEmpty()) {
      backend.close();
      throw new InvalidInputException(
          "--profile needs --backend cpu or tornado, but this is %s", backend.description());
    }
  }

  @Override
  public String description() {
    return backend.description();
  }

  @Override
  public void checkMemory(Graph graph) {
    backend.checkMemory(graph);
  }

  @Override
  public Session newSession() {
    return backend.newSession();
  }

  @Override
  public Session newFullPrecisionSession() {
    return backend.newFullPrecisionSession();
  }

  @Override
  public boolean isGpu() {
    return backend.isGpu();
  }

  @Override
  public void close() {
    backend.close();
    List<ProfileEntry> entries = backend.profile().orElseThrow();
    if (entries.isEmpty()) {
      return;
    }
    ProfileEntry total = sumEntries("all", entries);
    out.printf("%9s %6s %10s %8s %6s  %s%n", "seconds", "%time", "runs", "GFLOP/s", "GB/s", "op");
    entries.stream().limit(MAX_ROWS).forEach(entry -> printRow(entry, total));
    if (entries.size() > MAX_ROWS) {
      printRow(sumEntries("the other ops", entries.subList(MAX_ROWS, entries.size())), total);
    }
    printRow(total, total);
  }

  private void printRow(ProfileEntry entry, ProfileEntry total) {
    out.printf(
        Locale.ROOT,
        "%9.3f %5.1f%% %,10d %8.1f %6.1f  %s%n",
        entry.seconds(),
        100 * entry.seconds() / total.seconds(),
        entry.runCount(),
        entry.flops() / entry.seconds() / 1e9,
        entry.bytes() / entry.seconds() / 1e9,
        entry.op());
  }

  private static ProfileEntry sumEntries(String name, List<ProfileEntry> entries) {
    return new ProfileEntry(
        name,
        entries.stream().mapToLong(ProfileEntry::runCount).sum(),
        entries.stream().mapToDouble(ProfileEntry::seconds).sum(),
        entries.stream().mapToDouble(ProfileEntry::flops).sum(),
        entries.stream().mapToDouble(ProfileEntry::bytes).sum());
  }
}
