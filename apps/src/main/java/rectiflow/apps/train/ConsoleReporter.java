package rectiflow.apps.train;

import java.util.Locale;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.run.RunDirectory;
import rectiflow.apps.terminal.Plurals;
import rectiflow.apps.terminal.ProgressBar;
import rectiflow.flows.Trainer;
import rectiflow.flows.model.FlowMetadata;
import rectiflow.flows.model.NetworkConfig;
import rectiflow.flows.schema.Schema;
import rectiflow.nn.model.Network;
import rectiflow.nn.model.UNet;

/** The messages that precede a training. */
final class ConsoleReporter {
  private ConsoleReporter() {}

  static String describeNetwork(NetworkConfig network, Schema schema) {
    return String.format(
        Locale.ROOT,
        "the %s network of width %d with %s classes",
        network.getTypeName(),
        network.width(),
        schema.hasClasses() ? schema.classNames().size() : "no");
  }

  static void printHeader(
      JobSession session, RunDirectory run, DatasetBundle data, FlowMetadata model) {
    ProgressBar progress = session.progress();
    Network network = model.createNetwork();
    progress.printLine(
        "Data:    %s, %s of %s%s"
            .formatted(
                data.name(),
                Plurals.format(data.train().size(), "example"),
                data.train().shape(),
                data.test().isEmpty() ? ", with no test set" : ""));
    data.warnings().forEach(warning -> progress.printLine("         " + warning));
    progress.printLine(
        String.format(
            Locale.ROOT,
            "Model:   %s, %,d parameters",
            describeNetwork(model.network(), model.schema()),
            network.parameters().countTrainableValues()));
    if (network instanceof UNet unet && !unet.isConditioningEffective()) {
      progress.printLine(
          "Warning: at this width, group norm cancels the time and the class, so the unet ignores both; train with a --width such as 12, 24 or 32");
    }
    progress.printLine(
        "Device:  " + session.backend().description() + session.getCluster().describe());
    progress.printLine("Run:     " + run.path());
  }

  static void printResumeStatus(Trainer trainer, ProgressBar progress) {
    progress.printLine(
        String.format(
            Locale.ROOT,
            trainer.isFinished()
                ? "The run ended at step %,d; a larger --steps, --epochs or --minutes extends it"
                : "Resuming at step %,d",
            trainer.steps()));
  }
}
