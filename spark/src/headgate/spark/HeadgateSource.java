package headgate.spark;

import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.execution.datasources.DataSource;
import org.apache.spark.sql.execution.datasources.v2.FileDataSourceV2;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The streaming format "headgate". It reads the format in the option headgate.format, within Headgate's limits. */
public final class HeadgateSource implements TableProvider, DataSourceRegister {
  /** It accepts a limit on rows, and then reads as much as it likes. */
  private static final String IGNORES_LIMITS = "aws-kinesis";

  @Override
  public String shortName() {
    return "headgate";
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return findProvider(options).inferSchema(options);
  }

  @Override
  public Transform[] inferPartitioning(CaseInsensitiveStringMap options) {
    return findProvider(options).inferPartitioning(options);
  }

  /** Spark asks this before it gives any option. {@link #getTable} asks the wrapped format. */
  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> properties) {
    var options = new CaseInsensitiveStringMap(properties);
    var own = SourceOptions.parse(options);
    TableProvider provider = findProvider(options);
    if (!provider.supportsExternalMetadata() && !provider.inferSchema(options).equals(schema)) {
      throw new IllegalArgumentException("The format " + own.format() + " has a fixed schema, and takes no other.");
    }
    Table table = provider.getTable(schema, partitioning, properties);
    if (table instanceof SupportsRead readable && table.capabilities().contains(TableCapability.MICRO_BATCH_READ)) {
      return new ThrottledTable(readable, own, SparkSession.active());
    }
    throw cannotThrottle(own.format());
  }

  static IllegalArgumentException cannotThrottle(String format) {
    return new IllegalArgumentException("Headgate cannot throttle the format " + format + ", which takes no limit on"
        + " a batch's rows. Read it directly, and post its progress events to have it watched.");
  }

  private static TableProvider findProvider(CaseInsensitiveStringMap options) {
    String format = SourceOptions.parse(options).format();
    if (format.equalsIgnoreCase(IGNORES_LIMITS)) throw cannotThrottle(format);
    Object source;
    try {
      // Not lookupDataSourceV2, which leaves out Kafka because batch queries read it through the older interface.
      source = DataSource.lookupDataSource(format, SQLConf.get()).getConstructor().newInstance();
    } catch (ReflectiveOperationException error) {
      throw new IllegalArgumentException("Spark cannot load the format " + format + ".", error);
    }
    boolean isThrottleable = !(source instanceof FileDataSourceV2 || source instanceof HeadgateSource);
    if (isThrottleable && source instanceof TableProvider provider) return provider;
    throw cannotThrottle(format);
  }
}
