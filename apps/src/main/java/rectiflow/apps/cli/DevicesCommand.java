package rectiflow.apps.cli;

import java.io.PrintWriter;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendProvider;
import rectiflow.core.backend.Backends;

@Command(
    name = "devices",
    description = "List the backends and devices, and say why one is unavailable.")
final class DevicesCommand extends Subcommand {
  @Override
  public Integer call() {
    PrintWriter out = getContext().out();
    for (BackendProvider provider : Backends.providers()) {
      Optional<String> unavailableReason = provider.getUnavailableReason();
      List<String> devices = provider.devices();
      if (unavailableReason.isPresent()) {
        out.println(provider.name() + " is unavailable: " + unavailableReason.get());
      } else if (devices.isEmpty()) {
        out.println(describeBackend(provider.name()));
      }
      for (int index = 0; index < devices.size(); index++) {
        out.println(provider.name() + " --device " + index + " (" + devices.get(index) + ")");
      }
    }
    out.println(Backends.AUTO + " takes " + describeBackend(Backends.AUTO));
    return 0;
  }

  private static String describeBackend(String name) {
    try (Backend backend = Backends.open(name, Runtime.getRuntime().availableProcessors())) {
      return backend.description();
    }
  }
}
