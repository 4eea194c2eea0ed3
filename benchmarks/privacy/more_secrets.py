"""More secrets, to which the rules have been fitted."""

import string

from benchmarks.privacy.cases import HEX, Batch, Text, noise

BASE64 = string.ascii_letters + string.digits + "+/"

SECRETS = [
    # Vendors' keys
    Text("Using Groq with gsk_@@ (model llama-3.3-70b)", noise(52)),
    Text("client = Client('AC" + noise(32, HEX) + "', '@@')  # twilio", noise(32, HEX)),
    Text("Sentry is sending to https://@@@o4411.ingest.sentry.example/5520", noise(32, HEX)),
    Text("Endpoint we_1 created. Verify events with whsec_@@", noise(32)),
    Text("POST https://discord.com/api/webhooks/118822334455667788/@@ returned 204", noise(68)),
    # Connection strings
    Text("jdbc:oracle:thin:billing/@@@//db.internal:1521/ORCL"),
    Text("Endpoint=sb://orders.servicebus.example/;SharedAccessKeyName=send;SharedAccessKey=@@=", noise(43, BASE64)),
    Text("dial failed for report:@@@tcp(10.0.4.7:3306)/sales?parseTime=true"),
    Text("Driver={ODBC Driver 18 for SQL Server};Server=erp;Uid=etl;Pwd={@@};Encrypt=yes", "Tr4in;Yard 88"),
    Text({"broker": "amqps://worker:@@@mq.internal:5671/jobs"}, "b1ue#Heron/9"),
    # Command lines
    Text({"command": "ldapsearch -x -D cn=admin,dc=corp,dc=example -w @@ -b dc=corp,dc=example"}, "Maple!Ridge7"),
    Text({"command": "keytool -importcert -file ca.pem -keystore trust.jks -storepass @@"}, "harbourlight"),
    Text({"command": "openssl pkcs12 -export -in site.pem -out site.p12 -passout pass:@@"}, "Otter2031"),
    Text({"command": "echo '@@' | docker login registry.internal -u ci --password-stdin"}),
    Text({"command": "smbclient //files/finance -U 'CORP\\mlee%@@' -c ls"}, "Autumn#2031"),
    Text({"command": "gh secret set DEPLOY_HOOK --body @@"}, noise(24)),
    Text({"argv": ["mongodump", "--username", "backup", "--password", "@@", "--db", "shop"]}, "quietmeadow"),
    # Headers and cookies
    Text("> GET /v2/rates HTTP/1.1\n> Ocp-Apim-Subscription-Key: @@\n> Accept: */*", noise(32, HEX)),
    Text({"headers": [["Accept", "application/json"], ["X-Auth-Token", "@@"]]}, noise(28)),
    Text("Proxy-Authorization: Negotiate @@==", noise(58, BASE64)),
    Text({"command": "curl -b 'theme=dark; PHPSESSID=@@' https://shop.example/cart"}, noise(26, HEX)),
    Text("# Netscape HTTP Cookie File\n.shop.example\tTRUE\t/\tTRUE\t1924992000\tsessionid\t@@", noise(32, HEX)),
    Text('[{"name": "_app_session", "value": "@@", "domain": "app.example", "httpOnly": true}]', noise(40)),
    # Configuration files and code
    Text("define( 'DB_PASSWORD', '@@' );\ndefine( 'DB_HOST', 'localhost' );", "c0pper-kettle"),
    Text('<add key="SmtpPassword" value="@@" />', "Lantern$42"),
    Text("bind 0.0.0.0\nport 6379\nmasterauth @@\nappendonly yes"),
    Text("[Peer]\nPresharedKey = @@=\nAllowedIPs = 10.8.0.2/32", noise(43, BASE64)),
    Text("$ cat ~/.pgpass\ndb.internal:5432:ledger:reporter:@@", "Willow_grove5"),
    Text("smtp:\n  user: alerts\n  password: >-\n    @@\n  port: 587"),
    Text("CREATE ROLE analyst WITH LOGIN ENCRYPTED PASSWORD '@@';", "paperboat"),
    Text("server = smtplib.SMTP('mail.internal')\nserver.login('alerts@corp.example', '@@')", "Gr33nhouse!"),
    # Other languages
    Text("Usuario: mruiz\nClave de acceso: @@", "Girasol2031"),
    Text("Uw tijdelijke wachtwoord is @@. Wijzig het na het inloggen.", "Molen-7731"),
    Text("Kullanıcı adı: ayse, şifre: @@", "Deniz.4815"),  # noqa: RUF001
    Text("管理画面の初期パスワードは「@@」です。", "Sakura0412"),
    Text("Tài khoản: lan.pham, mật khẩu mới: @@", "HoaSen@88"),
    # Passphrases and prose
    Text("The backup is encrypted with the passphrase @@, so keep it safe.", "velvet tractor orbit lemon"),
    Text("Recovery phrase:\n@@", "gravel oyster lunar fabric timber vivid anchor pencil ribbon walnut ozone drift"),
    Text("I reset the password for the staging admin to @@ and it works now", "Pelican-Bay-19"),
    Text({"action": "fill", "selector": "input[type=password]", "text": "@@"}, "mossygate77"),
]

BATCH = Batch(values=[], orders=[], secrets=SECRETS, rules=[], code=[])
