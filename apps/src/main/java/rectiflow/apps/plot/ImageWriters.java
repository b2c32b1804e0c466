package rectiflow.apps.plot;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.IntFunction;
import javax.imageio.IIOImage;
import javax.imageio.ImageIO;
import javax.imageio.ImageTypeSpecifier;
import javax.imageio.ImageWriter;
import javax.imageio.metadata.IIOMetadata;
import javax.imageio.metadata.IIOMetadataNode;
import javax.imageio.stream.ImageOutputStream;
import javax.imageio.stream.MemoryCacheImageOutputStream;
import rectiflow.apps.io.AtomicFile;

/** Writes PNG and GIF files. */
public final class ImageWriters {
  /** The number of frames in an animation, not counting the first. */
  public static final int FRAME_COUNT = 32;

  private static final int ANIMATION_CENTISECONDS = 192;
  private static final int MAX_FRAME_CENTISECONDS = 12;
  private static final int LAST_FRAME_CENTISECONDS = 200;

  private ImageWriters() {}

  /** Writes {@code image} as a PNG file, atomically. */
  public static void writePng(BufferedImage image, Path file) throws IOException {
    AtomicFile.write(
        file,
        out -> {
          try (ImageOutputStream stream = new MemoryCacheImageOutputStream(out)) {
            ImageIO.write(image, "png", stream);
          }
        });
  }

  /** Writes a looping GIF animation that pauses on its last frame. */
  public static void writeAnimation(int frameCount, IntFunction<BufferedImage> frames, Path file)
      throws IOException {
    ImageWriter writer = ImageIO.getImageWritersByFormatName("gif").next();
    AtomicFile.write(
        file,
        out -> {
          try (ImageOutputStream stream = new MemoryCacheImageOutputStream(out)) {
            writer.setOutput(stream);
            writer.prepareWriteSequence(null);
            for (int i = 0; i < frameCount; i++) {
              BufferedImage frame = frames.apply(i);
              int delay =
                  i == frameCount - 1
                      ? LAST_FRAME_CENTISECONDS
                      : Math.min(ANIMATION_CENTISECONDS / (frameCount - 1), MAX_FRAME_CENTISECONDS);
              writer.writeToSequence(
                  new IIOImage(frame, null, createFrameMetadata(writer, frame, delay, i == 0)),
                  null);
            }
            writer.endWriteSequence();
          } finally {
            writer.dispose();
          }
        });
  }

  private static IIOMetadata createFrameMetadata(
      ImageWriter writer, BufferedImage frame, int delay, boolean isFirstFrame) throws IOException {
    IIOMetadata metadata = writer.getDefaultImageMetadata(new ImageTypeSpecifier(frame), null);
    String format = metadata.getNativeMetadataFormatName();
    IIOMetadataNode root = (IIOMetadataNode) metadata.getAsTree(format);
    ((IIOMetadataNode) root.getElementsByTagName("GraphicControlExtension").item(0))
        .setAttribute("delayTime", Integer.toString(delay));
    if (isFirstFrame) {
      IIOMetadataNode loopForever = new IIOMetadataNode("ApplicationExtension");
      loopForever.setAttribute("applicationID", "NETSCAPE");
      loopForever.setAttribute("authenticationCode", "2.0");
      loopForever.setUserObject(new byte[] {1, 0, 0});
      root.appendChild(new IIOMetadataNode("ApplicationExtensions")).appendChild(loopForever);
    }
    metadata.setFromTree(format, root);
    return metadata;
  }
}
