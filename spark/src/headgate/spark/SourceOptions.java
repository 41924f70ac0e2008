package headgate.spark;

import java.util.List;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The options of the "headgate" format. All others belong to the source that it wraps. */
record SourceOptions(String format, Api api, long batchIntervalMs, double startRate) {
  private static final List<String> NAMES =
      List.of("headgate.format", "headgate.group", "headgate.url", "headgate.batchIntervalMs", "headgate.startRate");

  static SourceOptions parse(CaseInsensitiveStringMap options) {
    for (String name : options.keySet()) {
      if (name.startsWith("headgate.") && NAMES.stream().noneMatch(name::equalsIgnoreCase)) {
        throw new IllegalArgumentException("There is no option " + name + ". Choose from " + NAMES + ".");
      }
    }
    if (!options.containsKey("headgate.format")) {
      throw new IllegalArgumentException("Give the format to read, such as kafka, in the option headgate.format.");
    }
    return new SourceOptions(
        options.get("headgate.format"),
        new Api(options.get("headgate.url"), options.get("headgate.group")),
        (long) number(options, "headgate.batchIntervalMs", 1000, 1),
        number(options, "headgate.startRate", ServiceClient.DEFAULT_START_RATE, 0));
  }

  private static double number(CaseInsensitiveStringMap options, String name, double usual, int least) {
    String text = options.get(name);
    if (text == null) return usual;
    if (text.matches("\\d+(\\.\\d+)?") && Double.parseDouble(text) >= least) return Double.parseDouble(text);
    throw new IllegalArgumentException(name + " must be a number, and at least " + least + ". It is " + text + ".");
  }
}
