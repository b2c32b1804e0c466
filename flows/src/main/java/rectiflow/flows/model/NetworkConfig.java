package rectiflow.flows.model;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;
import rectiflow.nn.model.ClassicUNet;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;
import rectiflow.nn.model.UNet;

/** A network's architecture, as a model file stores it. Its shapes come from the {@link Schema}. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "type")
public sealed interface NetworkConfig {
  /** Describes a network. */
  static NetworkConfig describe(Network network) {
    return switch (network) {
      case UNet unet -> new UNetConfig(unet.width(), unet.config());
      case ClassicUNet classic -> new ClassicConfig(classic.width());
      case Mlp mlp -> new MlpConfig(mlp.width(), mlp.depth());
      default -> new CustomConfig(network.getClass().getName());
    };
  }

  /** The name of its type, in files and options. */
  default String getTypeName() {
    return getClass().getAnnotation(JsonTypeName.class).value();
  }

  /** Creates the network for examples of a shape. */
  Network create(Shape shape, int classCount);

  /** The channels or hidden units; 0 if they are unknown. */
  int width();

  /** The same architecture at another width. */
  NetworkConfig withWidth(int width);

  /** A {@link UNet}. */
  @JsonTypeName("unet")
  record UNetConfig(int width, UNet.Config levels) implements NetworkConfig {
    @Override
    public Network create(Shape shape, int classCount) {
      return new UNet(shape, classCount, width, levels);
    }

    @Override
    public NetworkConfig withWidth(int newWidth) {
      return new UNetConfig(newWidth, levels);
    }
  }

  /** A {@link ClassicUNet}. */
  @JsonTypeName("classic")
  record ClassicConfig(int width) implements NetworkConfig {
    @Override
    public Network create(Shape shape, int classCount) {
      return new ClassicUNet(shape, classCount, width);
    }

    @Override
    public NetworkConfig withWidth(int newWidth) {
      return new ClassicConfig(newWidth);
    }
  }

  /** An {@link Mlp}. */
  @JsonTypeName("mlp")
  record MlpConfig(int width, int depth) implements NetworkConfig {
    @Override
    public Network create(Shape shape, int classCount) {
      return new Mlp(shape, classCount, width, depth);
    }

    @Override
    public NetworkConfig withWidth(int newWidth) {
      return new MlpConfig(newWidth, depth);
    }
  }

  /** A network that the reader must supply. A file's {@code className} is never instantiated. */
  @JsonTypeName("custom")
  record CustomConfig(String className) implements NetworkConfig {
    @Override
    public Network create(Shape shape, int classCount) {
      throw new InvalidInputException(
          "the model file does not describe its network (%s); pass the network to FlowFile.read, or if it is built in, import the file with train --init",
          className);
    }

    @Override
    public int width() {
      return 0;
    }

    @Override
    public NetworkConfig withWidth(int newWidth) {
      return this;
    }
  }
}
