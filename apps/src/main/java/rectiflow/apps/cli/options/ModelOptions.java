package rectiflow.apps.cli.options;

import static java.util.Objects.requireNonNullElse;

import java.util.EnumSet;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Recipe;
import rectiflow.flows.model.EnumNames;
import rectiflow.flows.model.NetworkConfig;
import rectiflow.nn.model.UNet;

/** The options that choose a network. */
public final class ModelOptions {
  /** The values of {@code --model}. */
  public enum NetworkType {
    UNET,
    CLASSIC,
    MLP
  }

  @Option(
      names = "--model",
      paramLabel = "NAME",
      description =
          "unet (the default for images), classic (a UNet with batch norm, the default of --recipe classic) or mlp (the default for vectors).")
  private @Nullable NetworkType type;

  @Option(
      names = "--width",
      paramLabel = "N",
      description =
          "A UNet's channels at full resolution (default: ${bundle:unet-width}; classic recipe: ${bundle:classic-width}), or the mlp's hidden units (default: ${bundle:mlp-width}). Without this and --multipliers, a unet is ${bundle:gray-unet} for grayscale images, ${bundle:color-unet} for others, and ${bundle:gpu-unet} on a GPU.")
  private @Nullable Integer width;

  @Option(
      names = "--multipliers",
      paramLabel = "N,N",
      description = "The unet's channel multiplier at each level. Default: ${bundle:multipliers}.")
  private @Nullable String multipliers;

  @Option(
      names = "--blocks",
      paramLabel = "N",
      description =
          "The unet's residual blocks in each encoder level; a decoder level has one more. Default: ${bundle:blocks}.")
  private @Nullable Integer blockCount;

  @Option(
      names = "--attention",
      paramLabel = "N,N",
      description =
          "The unet's attention levels, where 0 is full resolution. The middle block always has attention. Default: none.")
  private @Nullable String attentionLevels;

  @Option(
      names = "--dropout",
      paramLabel = "X",
      description = "The unet's dropout probability. Default: 0.")
  private @Nullable Double dropout;

  /** Overrides the default network, which is the recipe's unless {@code hasStoredNetwork}. */
  public NetworkConfig resolve(NetworkConfig defaults, Recipe recipe, boolean hasStoredNetwork) {
    NetworkType defaultType =
        EnumNames.parse(EnumSet.allOf(NetworkType.class), defaults.getTypeName());
    NetworkType chosenType = requireNonNullElse(type, defaultType);
    // The recipe's own UNet is chosen as a whole, since its width suits only its multipliers.
    boolean replacesSize = !hasStoredNetwork && (width != null || multipliers != null);
    NetworkConfig base =
        chosenType == defaultType && !replacesSize
            ? defaults
            : switch (chosenType) {
              case UNET -> recipe.getUNet();
              case CLASSIC -> recipe.getClassicUNet();
              case MLP -> recipe.getMlp();
            };
    if (base instanceof NetworkConfig.UNetConfig(int baseWidth, UNet.Config levels)) {
      return new NetworkConfig.UNetConfig(
          requireNonNullElse(width, baseWidth),
          new UNet.Config(
              multipliers == null
                  ? levels.multipliers()
                  : IntegerLists.parse(multipliers, "--multipliers"),
              requireNonNullElse(blockCount, levels.blocks()),
              attentionLevels == null
                  ? levels.attention()
                  : IntegerLists.parse(attentionLevels, "--attention"),
              requireNonNullElse(dropout, levels.dropout())));
    }
    if (Stream.of(multipliers, blockCount, attentionLevels, dropout).anyMatch(Objects::nonNull)) {
      throw new InvalidInputException(
          "--multipliers, --blocks, --attention and --dropout apply only to --model unet");
    }
    return base.withWidth(requireNonNullElse(width, base.width()));
  }
}
