package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import rectiflow.apps.data.LoadOptions;
import rectiflow.apps.data.load.Datasets;
import rectiflow.apps.eval.EvaluationFormat;
import rectiflow.apps.eval.EvaluationJob;
import rectiflow.apps.run.JobContext;
import rectiflow.apps.train.ReflowJob;
import rectiflow.apps.train.ResumeJob;
import rectiflow.apps.train.TrainingJob;
import rectiflow.flows.Budget;
import rectiflow.flows.Recipe;

/** The library's jobs give the files that the commands give. */
class JobTest extends CommandFixture {
  private final JobContext context = JobContext.createWithLog(new PrintWriter(Writer.nullWriter()));

  @Test
  void trainingResumeReflowAndEvaluationMatchTheCommands() throws IOException {
    Path table =
        Files.write(
            directory.resolve("t.csv"),
            Stream.concat(
                    Stream.of("x,kind,color"),
                    IntStream.range(0, 20)
                        .mapToObj(i -> i + ".5," + "ab".charAt(i % 2) + "," + "rgb".charAt(i % 3)))
                .toList());
    runSuccessfully(
        "train --data $/t.csv --label kind --recipe classic --batch 8 --epochs 2 --no-report --out $/command");
    runSuccessfully("train --resume $/command --epochs 4");
    runSuccessfully(
        "reflow $/command --rounds 2 --steps 3 --pairs 50 --no-report --out $/command-reflow");
    runSuccessfully(
        "distill $/command-reflow --sample-steps 2 --steps 3 --no-report --out $/command-distill");

    Path run = directory.resolve("job");
    TrainingJob.of(Datasets.load(table, LoadOptions.DEFAULT.withLabelColumn("kind")))
        .context(context)
        .recipe(Recipe.CLASSIC)
        .configure(training -> training.batch(8))
        .budget(Budget.epochs(2))
        .report(false)
        .run(run);
    ResumeJob.of(run).context(context).budget(Budget.epochs(4)).run();
    ReflowJob.reflow(run)
        .context(context)
        .rounds(2)
        .pairs(pairs -> pairs.count(50))
        .budget(Budget.steps(3))
        .report(false)
        .run(directory.resolve("job-reflow"));
    ReflowJob.distill(directory.resolve("job-reflow"), 2)
        .context(context)
        .budget(Budget.steps(3))
        .report(false)
        .run(directory.resolve("job-distill"));

    for (String suffix : List.of("", "-reflow", "-distill")) {
      assertThat(directory.resolve("job" + suffix + "/model.safetensors"))
          .hasSameBinaryContentAs(directory.resolve("command" + suffix + "/model.safetensors"));
    }
    assertThat(
            EvaluationFormat.formatJson(EvaluationJob.of(run).context(context).report(false).run()))
        .isEqualToIgnoringWhitespace(runSuccessfully("eval $/command --json --no-report").out());
  }

  @Test
  void runRejectsNonSerializableComponent() throws IOException {
    TrainingJob job =
        TrainingJob.of(Datasets.load("moons"))
            .context(context)
            .configure(training -> training.timeWeight(time -> time));

    assertThatThrownBy(() -> job.run(directory.resolve("run")))
        .hasMessageContaining("cannot store");
    assertThat(directory.resolve("run")).doesNotExist();
  }

  @Test
  void resumeAcceptsEveryStoredDefaultAndRejectsAnotherValue() {
    runSuccessfully("train --data moons --steps 1 --no-report --out $/run");
    Map.of(
            "--batch 256 --micro-batch 256 --coupling-batch 256 --lr 0.004 --clip 1 --average 0.998",
                "--average 0.9",
            "--model mlp --width 128 --optimizer adam --weight-decay 0.05 --schedule trapezoid",
                "--schedule constant",
            "--path linear --sigma-min 0 --predict velocity --coupling independent --objective flow",
                "--path vp",
            "--time uniform --label-dropout 0.1 --seed 0 --backend auto --precision tf32",
                "--backend cpu")
        .forEach((defaults, change) -> {
          runSuccessfully("train --resume $/run " + defaults);
          assertRejected(
              "train --resume $/run " + change, "leave " + change.split(" ", -1)[0] + " out");
        });
  }
}
