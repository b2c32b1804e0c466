package rectiflow.apps.cli;

import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.ResourceBundle;
import org.jspecify.annotations.Nullable;
import rectiflow.apps.config.PairGenerationConfig;
import rectiflow.apps.train.PairSettings;
import rectiflow.apps.train.ReflowJob;
import rectiflow.apps.train.TrainingJob;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.Defaults;
import rectiflow.flows.Recipe;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Normalizer;
import rectiflow.flows.data.Source;
import rectiflow.flows.model.EnumNames;
import rectiflow.flows.model.Formulation;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.objective.Reflow;
import rectiflow.flows.objective.TimeDistribution;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.nn.model.UNet;

/**
 * The library's defaults as text, which option descriptions include as {@code ${bundle:KEY}}. So a
 * default is defined once, and is computed only when help is shown.
 */
final class HelpValues extends ResourceBundle {
  private static final Shape IMAGE = Shape.of(1, 28, 28);
  private static final Shape VECTOR = Shape.of(2);

  /** Picocli looks up each listed key at start-up, while it interpolates any key on demand. */
  @Override
  public Enumeration<String> getKeys() {
    return Collections.emptyEnumeration();
  }

  @Override
  protected @Nullable Object handleGetObject(String key) {
    String[] parts = key.split("\\.", -1);
    Object value = parts.length == 2 ? getHyperparameter(parts[0], parts[1]) : getConstant(key);
    return value == null ? null : OptionValues.format(value);
  }

  private static @Nullable Object getConstant(String key) {
    return switch (key) {
      case "steps" -> Recipe.STANDARD.getBudget().amount();
      case "digits-steps" -> TrainingJob.DIGITS_STEP_COUNT;
      case "classic-epochs" -> Recipe.CLASSIC.getBudget().amount();
      case "label-dropout" -> Defaults.LABEL_DROPOUT;
      case "time-steps" -> Recipe.STANDARD.getEulerStepCount();
      case "reflow-steps" -> Defaults.REFLOW_STEP_COUNT;
      case "mlp-width" -> Recipe.STANDARD.getMlp().width();
      case "unet-width" -> Recipe.STANDARD.getUNet().width();
      case "classic-width" -> Recipe.CLASSIC.getClassicUNet().width();
      case "gray-unet" -> describeUNet(UNet.of(IMAGE, 0));
      case "color-unet" -> describeUNet(UNet.of(IMAGE.with(0, 3), 0));
      case "gpu-unet" -> describeUNet(UNet.createForGpu(IMAGE, 0));
      case "multipliers" -> UNet.Config.DEFAULT.multipliers();
      case "blocks" -> UNet.Config.DEFAULT.blocks();
      case "student-image-steps" -> ReflowJob.IMAGE_STEP_COUNT;
      case "student-vector-steps" -> ReflowJob.VECTOR_STEP_COUNT;
      case "pair-epochs" -> PairSettings.EPOCH_COUNT;
      case "image-pairs" -> PairSettings.MAX_IMAGE_PAIR_COUNT;
      case "vector-pairs" -> PairSettings.MAX_VECTOR_PAIR_COUNT;
      case "pair-share" -> PairSettings.DEFAULT_TIME_FRACTION;
      case "image-pair-steps" -> PairGenerationConfig.IMAGE_STEP_COUNT;
      case "vector-pair-steps" -> PairGenerationConfig.VECTOR_STEP_COUNT;
      default -> null;
    };
  }

  private static String describeUNet(UNet unet) {
    return unet.width() + " with " + OptionValues.format(unet.config().multipliers());
  }

  private static @Nullable Object getHyperparameter(String scenario, String name) {
    Defaults defaults =
        switch (scenario) {
          case "image" -> getDefaults(Recipe.STANDARD, IMAGE, Objective.flow(), false);
          case "gpu" -> getDefaults(Recipe.STANDARD, IMAGE, Objective.flow(), true);
          case "vector" -> getDefaults(Recipe.STANDARD, VECTOR, Objective.flow(), false);
          case "classic" -> getDefaults(Recipe.CLASSIC, IMAGE, Objective.flow(), false);
          case "consistency" ->
              getDefaults(Recipe.STANDARD, IMAGE, Objective.consistency(1), false);
          case "image-student" -> getDefaults(Recipe.STANDARD, IMAGE, new Reflow(), false);
          case "vector-student" -> getDefaults(Recipe.STANDARD, VECTOR, new Reflow(), false);
          default -> null;
        };
    if (defaults == null) {
      return null;
    }
    return switch (name) {
      case "batch" -> defaults.batchSize();
      case "time" -> ((TimeDistribution) defaults.times()).type();
      case "solver" ->
          EnumNames.format(defaults.sampling().solver())
              + " with "
              + defaults.sampling().steps()
              + " steps";
      case "guidance" -> defaults.sampling().guidance();
      default -> OptionValues.findOptimizationValue("--" + name, defaults.optimization());
    };
  }

  private static Defaults getDefaults(
      Recipe recipe, Shape example, Objective objective, boolean isOnGpu) {
    return recipe.getDefaults(
        example,
        new Formulation(
            FlowPath.linear(),
            Prediction.VELOCITY,
            Coupling.independent(),
            Source.gaussian(),
            Normalizer.IDENTITY,
            List.of(),
            true,
            objective),
        isOnGpu);
  }
}
