package rectiflow.core.backend.reference;

import rectiflow.core.backend.Backend;
import rectiflow.core.backend.BackendOptions;
import rectiflow.core.backend.BackendProvider;
import rectiflow.core.backend.Session;
import rectiflow.core.backend.host.HostSession;
import rectiflow.core.backend.host.SharedArena;
import rectiflow.core.graph.Graph;

/** Provides the {@code reference} backend. */
public final class ReferenceProvider implements BackendProvider {
  @Override
  public String name() {
    return "reference";
  }

  @Override
  public int priority() {
    return -1;
  }

  @Override
  public boolean isAutomatic() {
    return false;
  }

  @Override
  public Backend open(BackendOptions options) {
    return new Backend() {
      @Override
      public String description() {
        return "reference (plain loops on one thread, for checking results)";
      }

      @Override
      public void checkMemory(Graph graph) {
        HostSession.createPlan(graph);
      }

      @Override
      public Session newSession() {
        return new HostSession(
            (steps, buffers, _) -> {
              ReferenceKernels kernels = new ReferenceKernels(buffers);
              return _ -> steps.forEach(kernels::run);
            },
            new SharedArena());
      }

      @Override
      public void close() {}
    };
  }
}
