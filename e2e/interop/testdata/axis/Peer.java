import java.math.BigDecimal;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.rmi.RemoteException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import javax.xml.soap.SOAPException;
import org.apache.axis.MessageContext;
import org.apache.axis.client.Call;
import org.apache.axis.configuration.XMLStringProvider;
import org.apache.axis.message.SOAPHeaderElement;
import org.apache.axis.transport.http.SimpleAxisServer;
import shop.*;

/** Usage: Peer client URL, or Peer server URL DEPLOY-WSDD. Axis sends multiRef by default. */
public class Peer implements Shop {
    public static void main(String[] args) throws Exception {
        URL url = new URL(args[1]);
        if (args[0].equals("client")) {
            // Looking for attachments, the stub would write the reply out again and trip on the emoji.
            call(new Soap11BindingStub(url, null) {
                public void extractAttachments(Call call) {}
            });
            return;
        }
        String deployment = Files.readString(Path.of(args[2])).replace("shop.Soap11BindingImpl", "Peer");
        SimpleAxisServer server = new SimpleAxisServer();
        server.setMyConfig(new XMLStringProvider(deployment));
        server.setServerSocket(new ServerSocket(url.getPort(), 50, InetAddress.getByName(url.getHost())));
        server.run();
    }

    static void call(Soap11BindingStub shop) throws Exception {
        shop.setHeader(header("Session", "s-1"));
        describe(shop.exchange(order()));
        fact("header", token(shop._getCall().getResponseMessage().getSOAPEnvelope().getHeaderByName("urn:shop", "Receipt")));
        shop.clearHeaders();
        try {
            shop.reserve("A-1");
        } catch (Shortage fault) {
            fact("fault", fault.getFaultString() + ": " + fault.getSku() + " " + fault.getAvailable());
        }
        shop.announce("shipped");
    }

    public Order exchange(Order order) throws RemoteException {
        describe(order);
        MessageContext context = MessageContext.getCurrentContext();
        fact("header", token(context.getRequestMessage().getSOAPEnvelope().getHeaderByName("urn:shop", "Session")));
        context.getResponseMessage().getSOAPEnvelope().addHeader(header("Receipt", "r-1"));
        return order();
    }

    public String reserve(String sku) throws Shortage {
        Shortage shortage = new Shortage(sku, 3);
        shortage.setFaultString("too few");
        throw shortage;
    }

    public void announce(String event) {
        fact("event", event);
    }

    static SOAPHeaderElement header(String name, String token) {
        SOAPHeaderElement header = new SOAPHeaderElement("urn:shop", name);
        try {
            header.addChildElement("token", "", "").addTextNode(token);
        } catch (SOAPException impossible) {
            throw new AssertionError(impossible);
        }
        return header;
    }

    static String token(SOAPHeaderElement header) {
        return header.getFirstChild().getFirstChild().getNodeValue();
    }

    static Order order() {
        Company buyer = new Company("Acme", "DE0012");
        return new Order(new BigDecimal("12345678901234567.890"), 9007199254740993L, null, null, "",
            " <b>Żółć & \"日本語\"</b> ]]> &amp; ", "📦", buyer, HexFormat.of().parseHex("00ff0d0a2d2d"),
            new String[] {"007"}, buyer, new HashMap<>(Map.of("colour", "red")));
    }

    static void describe(Order order) {
        fact("price", order.getPrice());
        fact("serial", order.getSerial());
        fact("cleared", order.getCleared() == null ? "nil" : order.getCleared());
        fact("omitted", order.getOmitted() == null ? "absent" : order.getOmitted());
        fact("empty", order.getEmpty());
        fact("text", order.getText());
        fact("emoji", order.getEmoji());
        fact("buyer", order.getBuyer().getName() + " " + ((Company) order.getBuyer()).getVat());
        fact("scan", HexFormat.of().formatHex(order.getScan()));
        fact("tags", Arrays.toString(order.getTags()));
        fact("payer", order.getPayer().getName() + " " + ((Company) order.getPayer()).getVat());
        fact("extras", "colour=" + order.getExtras().get("colour"));
    }

    static void fact(String name, Object value) {
        System.out.println(name + "=" + value);
    }
}
