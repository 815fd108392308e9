// Usage: node peer.js client WSDL-URL PORT, or node peer.js server WSDL-FILE PORT HOST:PORT
const fs = require('node:fs');
const http = require('node:http');
const soap = require('soap');

const [role, wsdl, port, address] = process.argv.slice(2);
const keep = (text) => text;
const options = {
  forceSoap12Headers: port === 'Soap12',
  customDeserializer: { decimal: keep, long: keep }, // or they become doubles
  handleNilAsNull: true,
  preserveWhitespace: true,
};

const order = {
  price: '12345678901234567.890', serial: '9007199254740993', cleared: null, empty: '',
  text: ' <b>Żółć & "日本語"</b> ]]> &amp; ', emoji: '📦',
  buyer: { attributes: { xsi_type: { type: 'Company', xmlns: 'urn:shop' } }, name: 'Acme', vat: 'DE0012' },
  scan: Buffer.from('00ff0d0a2d2d', 'hex').toString('base64'), tags: ['007'],
  total: { attributes: { currency: 'EUR' }, $value: '19.90' },
};

const fact = (name, value) => console.log(`${name}=${value}`);

function describe(seen) {
  for (const name of ['price', 'serial', 'cleared', 'omitted', 'empty', 'text', 'emoji']) {
    fact(name, name in seen ? seen[name] ?? 'nil' : 'absent');
  }
  fact('buyer', `${seen.buyer.name} ${seen.buyer.vat}`);
  fact('scan', Buffer.from(seen.scan, 'base64').toString('hex'));
  fact('tags', `[${seen.tags.join()}]`);
  fact('total', `${seen.total.$value} ${seen.total.attributes.currency}`);
}

async function call() {
  const client = await soap.createClientAsync(wsdl, options);
  const invoke = (operation, input) => new Promise((resolve) => {
    client.ShopService[port][operation](input, (error, reply, _, headers) => resolve({ error, reply, headers }));
  });

  client.addSoapHeader({ Session: { token: 's-1' } }, '', 'tns', 'urn:shop');
  const exchanged = await invoke('Exchange', { order });
  if (exchanged.error) throw exchanged.error;
  describe(exchanged.reply.answer);
  fact('header', exchanged.headers.Receipt.token);
  client.clearSoapHeaders();

  const { Fault } = (await invoke('Reserve', { sku: 'A-1' })).error.root.Envelope.Body;
  const { Shortage } = Fault.detail ?? Fault.Detail;
  fact('fault', `${Fault.faultstring ?? Fault.Reason.Text.$value ?? Fault.Reason.Text}: ${Shortage.sku} ${Shortage.available}`);

  const announced = await invoke('Announce', { event: 'shipped' });
  if (announced.error) throw announced.error;
}

function serve() {
  const operations = {
    Exchange(request, _, headers) {
      describe(request.order);
      fact('header', headers.Session.token);
      return { answer: order };
    },
    Reserve({ sku }) {
      const detail = { Shortage: { attributes: { xmlns: 'urn:shop' }, sku, available: 3 } };
      throw {
        Fault: port === 'Soap12'
          ? { Code: { Value: 'soap:Receiver' }, Reason: { Text: 'too few' }, Detail: detail, statusCode: 500 }
          : { faultcode: 'soap:Server', faultstring: 'too few', detail, statusCode: 500 },
      };
    },
    Announce: ({ event }) => fact('event', event),
  };
  const listener = http.createServer();
  const services = { ShopService: { Soap11: operations, Soap12: operations } };
  const server = soap.listen(listener, {
    ...options, path: '/', services, xml: fs.readFileSync(wsdl, 'utf8'),
    callback() {
      Object.assign(server.wsdl.options, options);
      server.addSoapHeader({ Receipt: { token: 'r-1' } }, '', 'tns', 'urn:shop');
      const [host, number] = address.split(':');
      listener.listen(number, host);
    },
  });
}

({ client: call, server: serve })[role]();
