package rectiflow.apps.data.image;

import java.awt.image.BufferedImage;
import java.io.IOException;
import javax.imageio.ImageReader;
import javax.imageio.metadata.IIOMetadata;
import javax.imageio.metadata.IIOMetadataNode;

/**
 * A GIF's canvas size and the offset of its first frame. Pixels outside the frame are transparent.
 */
record GifLogicalScreen(int width, int height, int left, int top) {
  static GifLogicalScreen of(ImageReader reader) throws IOException {
    IIOMetadataNode screen = findNode(reader.getStreamMetadata(), "LogicalScreenDescriptor");
    IIOMetadataNode frame = findNode(reader.getImageMetadata(0), "ImageDescriptor");
    int left = Integer.parseInt(frame.getAttribute("imageLeftPosition"));
    int top = Integer.parseInt(frame.getAttribute("imageTopPosition"));
    return new GifLogicalScreen(
        Math.max(
            left + reader.getWidth(0), Integer.parseInt(screen.getAttribute("logicalScreenWidth"))),
        Math.max(
            top + reader.getHeight(0),
            Integer.parseInt(screen.getAttribute("logicalScreenHeight"))),
        left,
        top);
  }

  BufferedImage compositeFrame(BufferedImage frame) {
    if (frame.getWidth() == width && frame.getHeight() == height) {
      return frame;
    }
    BufferedImage screen = new BufferedImage(width, height, BufferedImage.TYPE_INT_ARGB);
    for (int y = 0; y < frame.getHeight(); y++) {
      for (int x = 0; x < frame.getWidth(); x++) {
        screen.setRGB(left + x, top + y, frame.getRGB(x, y));
      }
    }
    return screen;
  }

  private static IIOMetadataNode findNode(IIOMetadata metadata, String name) {
    IIOMetadataNode root =
        (IIOMetadataNode) metadata.getAsTree(metadata.getNativeMetadataFormatName());
    return (IIOMetadataNode) root.getElementsByTagName(name).item(0);
  }
}
