package rectiflow.apps.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.OptionSpec;
import rectiflow.apps.mpi.MpiSession;

/** Generates docs/options.md from the commands. Run with -DupdateDocs to rewrite that page. */
class OptionReferenceTest {
  private static final Path PAGE = Path.of("../docs/options.md");
  private static final Set<String> HELP_OPTIONS = Set.of("--help", "--version");

  @Test
  void pageMatchesTheCommands() throws IOException {
    String expected = generatePage();
    if (Boolean.getBoolean("updateDocs")) {
      Files.writeString(PAGE, expected);
    }

    assertThat(expected).doesNotContain("${", "null");
    assertThat(PAGE).content(UTF_8).as("the page; -DupdateDocs regenerates it").isEqualTo(expected);
  }

  private static String generatePage() {
    Map<String, CommandLine> commands =
        new LinkedHashMap<>(
            new Cli(CommandContext.createForProcess(), MpiSession.join(Map.of()))
                .createCommandLine()
                .getSubcommands());
    commands.keySet().removeAll(Set.of("help", "devices"));
    // Each option is listed once, under all the commands that share it.
    Map<String, List<String>> commandsByRow = new LinkedHashMap<>();
    commands.forEach((name, command) ->
        command.getCommandSpec().args().stream()
            .filter(argument ->
                !argument.hidden()
                    && !(argument instanceof OptionSpec option
                        && HELP_OPTIONS.contains(option.longestName())))
            .forEach(argument ->
                commandsByRow
                    .computeIfAbsent(formatRow(argument), _ -> new ArrayList<>())
                    .add(name)));
    Map<List<String>, List<String>> sections =
        commandsByRow.keySet().stream()
            .collect(
                Collectors.groupingBy(commandsByRow::get, LinkedHashMap::new, Collectors.toList()));

    StringBuilder page =
        new StringBuilder(
            """
            # Options

            This page is generated from the commands' `--help`. [Commands](commands.md) explains how the options work together.
            """);
    sections.forEach((names, rows) -> {
      page.append("\n## ")
          .append(String.join(", ", names))
          .append("\n\n| Option | Meaning |\n|---|---|\n");
      rows.forEach(row -> page.append(row).append('\n'));
      names.stream()
          .flatMap(name -> Stream.of(commands.get(name).getCommandSpec().usageMessage().footer()))
          .map(paragraph -> paragraph.replace("%n", "").strip())
          .distinct()
          .filter(paragraph -> page.indexOf(paragraph) < 0 && names.size() < 3)
          .forEach(paragraph -> page.append('\n').append(paragraph).append('\n'));
    });
    return page.toString();
  }

  private static String formatRow(ArgSpec argument) {
    String label =
        (" " + argument.paramLabel())
            .repeat(Math.max(argument.arity().min(), argument.isPositional() ? 1 : 0));
    String name =
        argument instanceof OptionSpec option ? option.longestName() + label : label.strip();
    return "| `"
        + name.replace("|", "\\|")
        + "` | "
        + String.join(" ", argument.description())
        + " |";
  }
}
