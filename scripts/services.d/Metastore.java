import java.net.InetSocketAddress;
import java.sql.SQLException;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.conf.HiveConf.ConfVars;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.MetaStoreUtils;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.shims.ShimLoader;
import org.apache.hadoop.hive.thrift.TUGIContainingTransport;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's Metastore, on loopback: its own main class listens on every address. */
public class Metastore {
    public static void main(String[] arguments) throws Exception {
        var conf = new HiveConf();
        for (String name : System.getProperties().stringPropertyNames())
            if (name.matches("(hive|hadoop|dfs|fs|datanucleus|javax\\.jdo)\\..*"))
                conf.set(name, System.getProperty(name));
        UserGroupInformation.setConfiguration(conf);
        makeLockTables(conf);

        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        var server = new TThreadPoolServer.Args(new TServerSocket(address));
        if (conf.getBoolVar(ConfVars.METASTORE_USE_THRIFT_SASL)) {
            var sasl = ShimLoader.getHadoopThriftAuthBridge().createServer(
                conf.getVar(ConfVars.METASTORE_KERBEROS_KEYTAB_FILE),
                conf.getVar(ConfVars.METASTORE_KERBEROS_PRINCIPAL));
            server.transportFactory(
                sasl.createTransportFactory(MetaStoreUtils.getMetaStoreSaslProperties(conf)));
            server.processor(
                sasl.wrapProcessor(new ThriftHiveMetastore.Processor<>(handler(conf))));
        } else {
            server.transportFactory(new TUGIContainingTransport.Factory());
            server.processor(new TUGIBasedProcessor<>(handler(conf)));
        }
        System.out.println("The Metastore is ready");
        new TThreadPoolServer(server).serve();
    }

    private static void makeLockTables(HiveConf conf) throws Exception {
        try {
            TxnDbUtil.prepDb(conf);
        } catch (SQLException failure) {
            if (!failure.getMessage().contains("already exists"))
                throw failure;
        }
    }

    private static ThriftHiveMetastore.Iface handler(HiveConf conf) throws Exception {
        return HiveMetaStore.newRetryingHMSHandler("metastore", conf, false);
    }
}
