import java.net.InetSocketAddress;
import java.util.HashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** Iceberg's REST servlet, on loopback. Arguments: the port, then the catalog's KEY=VALUE. */
public class RestCatalog {
    public static void main(String[] arguments) throws Exception {
        var properties = new HashMap<String, String>();
        for (int i = 1; i < arguments.length; i++) {
            String[] setting = arguments[i].split("=", 2);
            properties.put(setting[0], setting[1]);
        }
        var hadoop = new Configuration();
        hadoop.set("dfs.replication", "1");
        var catalog = CatalogUtil.buildIcebergCatalog("rest", properties, hadoop);

        var context = new ServletContextHandler();
        var servlet = new RESTCatalogServlet(new RESTCatalogAdapter(catalog));
        context.addServlet(new ServletHolder(servlet), "/*");
        var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
        server.setHandler(context);
        server.start();
        System.out.println("The catalog is ready");
    }
}
