import java.math.BigDecimal;
import java.net.URL;
import java.util.HexFormat;
import java.util.Map;
import javax.annotation.Resource;
import javax.jws.WebService;
import javax.xml.namespace.QName;
import javax.xml.ws.BindingProvider;
import javax.xml.ws.Endpoint;
import javax.xml.ws.Holder;
import javax.xml.ws.WebServiceContext;
import javax.xml.ws.handler.MessageContext;
import javax.xml.ws.soap.MTOMFeature;
import javax.xml.ws.soap.SOAPBinding;
import shop.*;

/** Usage: Peer client WSDL-URL PORT MTOM, or Peer server URL PORT MTOM. The server publishes a WSDL of its own making. */
@WebService(endpointInterface = "shop.Shop", targetNamespace = "urn:shop", serviceName = "ShopService")
public class Peer implements Shop {
    @Resource
    WebServiceContext context;

    public static void main(String[] args) throws Exception {
        MTOMFeature mtom = new MTOMFeature(Boolean.parseBoolean(args[3]), 0);
        if (args[0].equals("server")) {
            String binding = args[2].equals("Soap12") ? SOAPBinding.SOAP12HTTP_BINDING : SOAPBinding.SOAP11HTTP_BINDING;
            Endpoint endpoint = Endpoint.create(binding, new Peer(), mtom);
            endpoint.setProperties(Map.of(Endpoint.WSDL_PORT, new QName("urn:shop", args[2])));
            endpoint.publish(args[1]);
        } else {
            call(new ShopService(new URL(args[1])).getPort(new QName("urn:shop", args[2]), Shop.class, mtom));
        }
    }

    static void call(Shop shop) {
        Session session = new Session();
        session.setToken("s-1");
        Holder<Receipt> receipt = new Holder<>();
        describe(shop.exchange(order(), session, receipt));
        countAttachments(((BindingProvider) shop).getResponseContext());
        fact("header", receipt.value.getToken());
        try {
            shop.reserve("A-1");
        } catch (OutOfStock fault) {
            fact("fault", fault.getMessage() + ": " + fault.getFaultInfo().getSku() + " " + fault.getFaultInfo().getAvailable());
        }
        shop.announce("shipped");
    }

    public Order exchange(Order order, Session session, Holder<Receipt> receipt) {
        describe(order);
        countAttachments(context.getMessageContext());
        fact("header", session.getToken());
        receipt.value = new Receipt();
        receipt.value.setToken("r-1");
        return order();
    }

    public String reserve(String sku) throws OutOfStock {
        Shortage shortage = new Shortage();
        shortage.setSku(sku);
        shortage.setAvailable(3);
        throw new OutOfStock("too few", shortage);
    }

    public void announce(String event) {
        fact("event", event);
    }

    static Order order() {
        Company buyer = new Company();
        buyer.setName("Acme");
        buyer.setVat("DE0012");
        Money total = new Money();
        total.setValue(new BigDecimal("19.90"));
        total.setCurrency("EUR");
        Order order = new Order();
        order.setPrice(new BigDecimal("12345678901234567.890"));
        order.setSerial(9007199254740993L);
        order.setEmpty("");
        order.setText(" <b>Żółć & \"日本語\"</b> ]]> &amp; ");
        order.setEmoji("📦");
        order.setBuyer(buyer);
        order.setScan(HexFormat.of().parseHex("00ff0d0a2d2d"));
        order.getTags().add("007");
        order.setTotal(total);
        return order;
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
        fact("tags", order.getTags());
        fact("total", order.getTotal().getValue() + " " + order.getTotal().getCurrency());
    }

    static void countAttachments(Map<String, Object> message) {
        if (message.get(MessageContext.INBOUND_MESSAGE_ATTACHMENTS) instanceof Map<?, ?> parts && !parts.isEmpty()) {
            fact("attachments", parts.size());
        }
    }

    static void fact(String name, Object value) {
        System.out.println(name + "=" + value);
    }
}
