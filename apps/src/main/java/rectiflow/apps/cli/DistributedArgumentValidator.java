package rectiflow.apps.cli;

import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;
import rectiflow.apps.mpi.Cluster;
import rectiflow.core.InvalidInputException;

/** Checks that all processes were given the same command, and one that they can divide. */
final class DistributedArgumentValidator {
  private static final Set<String> SINGLE_PROCESS_COMMANDS = Set.of("invert", "likelihood", "eval");

  /** These adapt a process to its machine. Data is compared by its content instead. */
  private static final Set<String> LOCAL_OPTIONS =
      Set.of("--data", "--source", "--device", "--threads", "--profile", "--verbose");

  private DistributedArgumentValidator() {}

  static void validate(ParseResult parsed, Cluster cluster) {
    if (cluster.team().size() == 1) {
      return;
    }
    ParseResult command = parsed.hasSubcommand() ? parsed.subcommand() : parsed;
    String name = command.commandSpec().name();
    Stream<String> arguments =
        command.matchedArgs().stream()
            .filter(argument -> !LOCAL_OPTIONS.contains(getName(argument)))
            .map(argument ->
                (getName(argument) + " " + String.join(" ", argument.originalStringValues()))
                    .strip())
            .sorted();
    cluster.requireSame(
        "options", Stream.concat(Stream.of(name), arguments).collect(Collectors.joining(" ")));
    if (SINGLE_PROCESS_COMMANDS.contains(name)) {
      throw new InvalidInputException(
          "%s runs in one process; start it without mpirun or srun", name);
    }
  }

  private static String getName(ArgSpec argument) {
    return argument instanceof OptionSpec option ? option.longestName() : "";
  }
}
