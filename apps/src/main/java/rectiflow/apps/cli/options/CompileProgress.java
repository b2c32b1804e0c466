package rectiflow.apps.cli.options;

import java.io.PrintWriter;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.core.backend.BackendOptions;

/** Shows a progress bar while a backend compiles kernels. */
final class CompileProgress implements BackendOptions.CompileListener {
  private final PrintWriter log;
  private @Nullable ProgressBar bar;

  CompileProgress(PrintWriter log) {
    this.log = log;
  }

  @Override
  public void reportProgress(int compiledCount, int kernelCount) {
    if (bar == null) {
      bar = new ProgressBar(log, ProgressBar.isStandardErrorTerminal(), System::nanoTime);
    }
    if (compiledCount == kernelCount) {
      bar.close();
      bar = null;
    } else if (bar.isDue()) {
      bar.update(
          (double) compiledCount / kernelCount,
          "compiling kernel %d of %d".formatted(compiledCount + 1, kernelCount));
    }
  }
}
