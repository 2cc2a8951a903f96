// The tool's mock servers would listen on every interface.
import dns from "node:dns";
import { Server } from "node:net";

const address = "127.0.0.1", { listen } = Server.prototype, { lookup } = dns;

Server.prototype.listen = function (port, ...rest) {
  // The mocks read their port at once, but looking a host up would put binding off.
  dns.lookup = (_host, _options, found) => found(null, [{ address, family: 4 }]);
  try {
    return listen.call(this, port, address, ...rest.filter((argument) => typeof argument === "function"));
  } finally {
    dns.lookup = lookup;
  }
};
