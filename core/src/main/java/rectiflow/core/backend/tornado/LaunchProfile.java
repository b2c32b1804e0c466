package rectiflow.core.backend.tornado;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import rectiflow.core.backend.ProfileEntry;

/** Adds up the device time of launches. Those with equal descriptions share a row. */
final class LaunchProfile {
  private final Map<String, ProfileEntry> rows = new HashMap<>();

  synchronized void add(List<Launch> launches, double[] seconds) {
    for (int i = 0; i < seconds.length; i++) {
      Launch launch = launches.get(i);
      rows.merge(
          launch.description(),
          new ProfileEntry(launch.description(), 1, seconds[i], launch.flops(), launch.bytes()),
          (sum, next) ->
              new ProfileEntry(
                  sum.op(),
                  sum.runCount() + 1,
                  sum.seconds() + next.seconds(),
                  sum.flops() + next.flops(),
                  sum.bytes() + next.bytes()));
    }
  }

  synchronized List<ProfileEntry> getRows() {
    return rows.values().stream()
        .sorted(Comparator.comparingDouble(ProfileEntry::seconds).reversed())
        .toList();
  }
}
