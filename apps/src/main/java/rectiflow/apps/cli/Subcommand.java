package rectiflow.apps.cli;

import java.util.concurrent.Callable;
import java.util.function.Supplier;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.Spec;

/** A command that has the context of its parent. */
abstract class Subcommand implements Callable<Integer> {
  @ParentCommand private Supplier<CommandContext> parent;

  @SuppressWarnings("NullAway.Init") // Picocli sets it.
  @Spec
  private CommandSpec spec;

  final CommandContext getContext() {
    return parent.get();
  }

  final ParseResult getArguments() {
    return spec.commandLine().getParseResult();
  }
}
