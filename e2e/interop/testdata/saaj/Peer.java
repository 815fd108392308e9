import java.net.URL;
import java.util.HexFormat;
import javax.xml.soap.*;
import javax.xml.ws.*;

/** Usage: Peer client URL, or Peer server URL. Either prints the title and the attachment that it gets. */
@WebServiceProvider(targetNamespace = "urn:archive")
@ServiceMode(Service.Mode.MESSAGE)
public class Peer implements Provider<SOAPMessage> {
    public static void main(String[] args) throws Exception {
        if (args[0].equals("client")) {
            describe(SOAPConnectionFactory.newInstance().createConnection().call(scan("Swap"), new URL(args[1])));
        } else {
            Endpoint.publish(args[1], new Peer());
        }
    }

    public SOAPMessage invoke(SOAPMessage request) {
        try {
            describe(request);
            return scan("SwapResponse");
        } catch (SOAPException failure) {
            throw new WebServiceException(failure);
        }
    }

    static SOAPMessage scan(String wrapper) throws SOAPException {
        SOAPMessage message = MessageFactory.newInstance().createMessage();
        message.getSOAPBody().addChildElement(wrapper, "a", "urn:archive").addChildElement("title").addTextNode("theirs");
        byte[] data = HexFormat.of().parseHex("00ff0d0a2d2d");
        AttachmentPart part = message.createAttachmentPart();
        part.setRawContentBytes(data, 0, data.length, "application/octet-stream");
        part.setContentId("<scan=1@peer>");
        message.addAttachmentPart(part);
        message.saveChanges();
        return message;
    }

    static void describe(SOAPMessage message) throws SOAPException {
        AttachmentPart part = (AttachmentPart) message.getAttachments().next();
        String name = part.getContentId().replaceAll("^<|=.*", "");
        System.out.println(message.getSOAPBody().getTextContent() + " " + name + "=" + HexFormat.of().formatHex(part.getRawContentBytes()));
    }
}
