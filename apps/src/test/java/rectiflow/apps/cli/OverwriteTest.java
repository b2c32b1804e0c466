package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An output replaces only an earlier output, and a moved run still knows its data. */
class OverwriteTest extends CommandFixture {
  private static final String TABLE = "x,y\n1.5,2.5\n2.5,1.5\n0.5,7.5\n";

  @BeforeEach
  void trainRun() throws IOException {
    Files.writeString(
        Files.createDirectories(directory.resolve("old/data")).resolve("t.csv"), TABLE);
    runSuccessfully(
        "train --data $/old/data/t.csv --width 4 --steps 1 --no-report --out $/old/runs/a");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"sample", "invert --data $/old/data/t.csv", "likelihood --data $/old/data/t.csv"})
  void onlyAnUnchangedOutputIsReplacedWithoutOverwrite(String name) throws IOException {
    String command = name + " $/old/runs/a --count 2 --steps 1 --out $/x.csv";
    Path output = Files.writeString(directory.resolve("x.csv"), "notes");
    assertRejected(command, "add --overwrite");
    assertThat(output).hasContent("notes");

    runSuccessfully(command + " --overwrite");
    runSuccessfully(command + " --count 3");
    assertThat(Files.readAllLines(output)).hasSize(4);

    Files.writeString(output, "edited", StandardOpenOption.APPEND);
    assertRejected(command, "add --overwrite");
  }

  @Test
  void movedRunFindsAndProtectsDataThatMovedWithIt() throws IOException {
    runSuccessfully("reflow $/old/runs/a --steps 1 --pair-steps 1 --no-report --out $/old/runs/b");
    for (String name : List.of("checkpoint.safetensors", "model.safetensors", "pairs.bin")) {
      Files.delete(directory.resolve("old/runs/b/" + name));
    }
    Files.move(directory.resolve("old"), directory.resolve("new"));

    assertRejected("sample $/new/runs/a --overwrite --out $/new/data/t.csv", "the run's data");
    assertThat(directory.resolve("new/data/t.csv")).hasContent(TABLE);
    assertThat(runSuccessfully("train --resume $/new/runs/b").err())
        .contains("Generating pairs with " + directory.resolve("new/runs/a"));
    assertThat(runSuccessfully("train --resume $/new/runs/a --steps 2").err())
        .contains("new/data/t.csv");
  }
}
