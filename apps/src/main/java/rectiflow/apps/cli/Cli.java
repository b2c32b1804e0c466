package rectiflow.apps.cli;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.util.EnumSet;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.TypeConversionException;
import picocli.CommandLine.UnmatchedArgumentException;
import rectiflow.apps.cli.options.InputDataOptions;
import rectiflow.apps.cli.options.ModelOptions;
import rectiflow.apps.mpi.MpiSession;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Precision;
import rectiflow.flows.Recipe;
import rectiflow.flows.coupling.CouplingType;
import rectiflow.flows.metric.FeatureArchitecture;
import rectiflow.flows.model.EnumNames;
import rectiflow.flows.objective.LossType;
import rectiflow.flows.objective.ObjectiveType;
import rectiflow.flows.objective.TimeDistribution;
import rectiflow.flows.path.PathType;
import rectiflow.flows.path.Prediction;
import rectiflow.flows.solver.SolverType;
import rectiflow.flows.train.OptimizerConfig;
import rectiflow.flows.train.ScheduleType;

/** The root command. It turns every failure into one message and an exit status. */
@Command(
    name = "rectiflow",
    description = "Trains and samples flow models.",
    subcommands = {
      TrainCommand.class,
      SampleCommand.class,
      InvertCommand.class,
      LikelihoodCommand.class,
      ReflowCommand.class,
      DistillCommand.class,
      EvalCommand.class,
      DevicesCommand.class,
      CommandLine.HelpCommand.class
    },
    mixinStandardHelpOptions = true,
    versionProvider = Cli.Version.class,
    scope = ScopeType.INHERIT,
    sortOptions = false,
    abbreviateSynopsis = true,
    usageHelpWidth = 100)
public final class Cli implements Runnable, Supplier<CommandContext> {
  private static final int FAILURE_STATUS = 1;
  private static final int USAGE_ERROR_STATUS = 2;
  private static final String PREFIX = "rectiflow: ";

  private final CommandContext context;
  private final PrintWriter errorLog;
  private final MpiSession session;

  @Option(
      names = "--verbose",
      scope = ScopeType.INHERIT,
      description = "Show a stack trace on failure.")
  private boolean isVerbose;

  Cli(CommandContext process, MpiSession session) {
    this.session = session;
    context = process.withCluster(session.cluster());
    errorLog = process.err();
  }

  /** Runs a command, and exits with its status. */
  public static void main(String[] arguments) {
    System.setProperty("java.awt.headless", "true");
    System.exit(execute(CommandContext.createForProcess(), arguments));
  }

  static int execute(CommandContext process, String... arguments) {
    MpiSession session;
    try {
      session = MpiSession.join(process.environment());
    } catch (InvalidInputException exception) {
      process.err().println(PREFIX + exception.getMessage());
      return USAGE_ERROR_STATUS;
    }
    Cli cli = new Cli(process, session);
    CommandLine commandLine = cli.createCommandLine();
    try {
      ParseResult parsed = commandLine.parseArgs(arguments);
      DistributedArgumentValidator.validate(parsed, session.cluster());
      int status = new CommandLine.RunLast().execute(parsed);
      session.finish();
      return status;
    } catch (ParameterException exception) {
      List<String> suggestions =
          exception instanceof UnmatchedArgumentException unmatched
              ? unmatched.getSuggestions()
              : List.of();
      String hint =
          suggestions.isEmpty()
              ? "see '" + exception.getCommandLine().getCommandSpec().qualifiedName() + " --help'"
              : "did you mean " + String.join(" or ", suggestions) + "?";
      return cli.fail(
          exception,
          String.valueOf(exception.getMessage()).replaceFirst("^Error: ", "") + "; " + hint,
          USAGE_ERROR_STATUS);
    } catch (CommandLine.InitializationException exception) {
      return cli.fail(exception, String.valueOf(exception.getMessage()), USAGE_ERROR_STATUS);
    } catch (CommandLine.ExecutionException exception) {
      return cli.reportFailure(requireNonNullElse(exception.getCause(), exception));
    } catch (InvalidInputException | VirtualMachineError | LinkageError failure) {
      return cli.reportFailure(failure);
    }
  }

  CommandLine createCommandLine() {
    CommandLine commandLine =
        new CommandLine(this)
            .setOut(context.out())
            .setErr(context.err())
            .setOverwrittenOptionsAllowed(true)
            .setResourceBundle(new HelpValues());
    registerEnum(commandLine, Recipe.class);
    registerEnum(commandLine, Prediction.class);
    registerEnum(commandLine, CouplingType.class);
    registerEnum(commandLine, ObjectiveType.class);
    registerEnum(commandLine, LossType.class);
    registerEnum(commandLine, ScheduleType.class);
    registerEnum(commandLine, SolverType.class);
    registerEnum(commandLine, OptimizerConfig.Type.class);
    registerEnum(commandLine, TimeDistribution.Type.class);
    registerEnum(commandLine, FeatureArchitecture.class);
    registerEnum(commandLine, ModelOptions.NetworkType.class);
    registerEnum(commandLine, InputDataOptions.Split.class);
    registerConverter(
        commandLine,
        PathType.class,
        name -> EnumNames.parse(EnumSet.complementOf(EnumSet.of(PathType.CUSTOM)), name));
    registerConverter(commandLine, Precision.class, Precision::parse);
    return commandLine;
  }

  private static <T extends Enum<T>> void registerEnum(CommandLine commandLine, Class<T> type) {
    registerConverter(commandLine, type, name -> EnumNames.parse(EnumSet.allOf(type), name));
  }

  private static <T> void registerConverter(
      CommandLine commandLine, Class<T> type, Function<String, T> parse) {
    commandLine.registerConverter(
        type,
        text -> {
          try {
            return parse.apply(text);
          } catch (InvalidInputException exception) {
            throw new TypeConversionException(exception.getMessage());
          }
        });
  }

  private int reportFailure(Throwable failure) {
    String message = String.valueOf(failure.getMessage());
    return switch (failure) {
      case InvalidInputException _, InvalidPathException _ ->
          fail(failure, message, USAGE_ERROR_STATUS);
      case NoSuchFileException _ -> fail(failure, message + " does not exist", USAGE_ERROR_STATUS);
      case AccessDeniedException _ ->
          fail(failure, "no permission to use " + message, USAGE_ERROR_STATUS);
      case FileAlreadyExistsException _ ->
          fail(failure, message + " is a file where a directory is needed", USAGE_ERROR_STATUS);
      case IOException _, ArithmeticException _ -> fail(failure, message, FAILURE_STATUS);
      case OutOfMemoryError _ ->
          fail(
              failure,
              "out of memory; use a smaller count, batch or width, or give Java more with JDK_JAVA_OPTIONS=-Xmx16g",
              FAILURE_STATUS);
      default ->
          fail(
              failure,
              "unexpected " + failure + "; run again with --verbose for a stack trace",
              FAILURE_STATUS);
    };
  }

  private int fail(Throwable cause, String message, int status) {
    session.fail(
        status,
        location -> {
          errorLog.println(PREFIX + location + message);
          if (isVerbose) {
            cause.printStackTrace(errorLog);
          }
        });
    return status;
  }

  @Override
  public CommandContext get() {
    return context;
  }

  @Override
  public void run() {
    createCommandLine().usage(context.out());
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"Rectiflow " + Cli.class.getPackage().getImplementationVersion()};
    }
  }
}
