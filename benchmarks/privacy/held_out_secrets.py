"""Secrets and code that no rule was fitted to. Once a rule is changed for one of them, they belong with the fitted."""
# ruff: noqa: RUF001

import base64

from benchmarks.privacy.cases import HEX, Batch, Text, noise

_UPPER = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"


def _uuid() -> str:
    return "-".join(noise(n, HEX) for n in (8, 4, 4, 4, 12))


def _base64(length: int) -> str:
    return base64.b64encode(noise(length).encode()).decode()


SECRETS = [
    # Commands
    Text({"command": "az login --service-principal -u 7c1e -p @@ --tenant contoso.example"}, f"Qx8~{noise(30)}"),
    Text({"command": "sqlplus billing/@@@//ora1.internal:1521/PROD @report.sql"}, "Tiger_2031x"),
    Text({"command": "ldapsearch -x -D cn=admin,dc=corp,dc=example -w @@ -b dc=corp,dc=example"}, "Orchard!Blue7"),
    Text({"command": "rabbitmqctl add_user ingest @@"}, "hopping-Rabbit-42"),
    Text({"command": "smbclient //files/share -U 'CORP\\mlopez%@@' -c ls"}, "Verano2031!"),
    Text({"command": "echo 'deploy:@@' | sudo chpasswd"}, "mapleSyrup88"),
    Text({"command": "openssl pkcs12 -export -in c.pem -inkey k.pem -out b.p12 -passout pass:@@"}, "bundle4prod"),
    Text({"command": "gh secret set SENTRY_UPLOAD --body @@ --repo acme/shop"}, noise(64, HEX)),
    Text({"command": "vault kv put secret/shop/db user=shop pw=@@"}),
    Text({"command": "nmcli dev wifi connect Office-5G password @@"}, "coffeeandcake19"),
    Text({"command": "7z x backup.7z -p@@ -o/tmp/restore"}, "Arch1ve#2030"),
    Text({"command": "aws ssm put-parameter --name /prod/db/master --type SecureString --value '@@'"}),
    Text({"command": "net use Z: \\\\nas01\\finance @@ /user:CORP\\backup"}, "W1nter$torm"),
    Text({"command": "$c = ConvertTo-SecureString '@@' -AsPlainText -Force"}, "Adm1n-Contoso!"),
    Text({"command": "ipmitool -I lanplus -H 10.2.0.9 -U ADMIN -P @@ chassis status"}, "KQZTRWMPLA"),
    Text({"command": "kubeadm join 10.0.0.4:6443 --token @@"}, f"{noise(6).lower()}.{noise(16).lower()}"),
    Text({"command": "curl -b 'sid=@@' https://intranet.example/reports"}, noise(32, HEX)),
    Text({"argv": ["mongosh", "--host", "db1", "-u", "root", "-p", "@@", "--eval", "db.stats()"]}, "m0ngoR00t"),
    # Tools' arguments
    Text({"selector": "input[type=password]", "text": "@@"}, "Sunflower#31"),
    Text({"element": "Kennwort textbox", "ref": "e14", "text": "@@"}, "Gartenzwerg7"),
    Text({"url": "https://api.example/v2/items", "headers": [["Accept", "*/*"], ["X-Shop-Access", "@@"]]}, noise(40)),
    Text({"host": "sftp.partner.example", "auth": ["acme", "@@"]}, "b1gFiles!now"),
    Text({"query": "CREATE ROLE etl WITH LOGIN ENCRYPTED PASSWORD '@@' VALID UNTIL 'infinity'"}, "nightly load 7"),
    Text({"query": "INSERT INTO accounts (login, passwd, role) VALUES ('ops', '@@', 'admin')"}, "Falcon9heavy"),
    Text({"variables": [{"key": "MAIL_RELAY_PW", "value": "@@", "masked": True}]}),
    Text({"to": "new.hire@corp.example", "body": "Welcome! Sign in as jdoe with @@ and change it."}, "Temp#4471xz"),
    Text({"usuario": "mgarcia", "clave": "@@"}, "Barcelona92"),
    Text({"kullanici": "ayse", "sifre": "@@"}, "Istanbul.34"),
    # Source code
    Text("conn = ftplib.FTP('ftp.vendor.example')\nconn.login('acme', '@@')", "upl0ad-Files"),
    Text('Connection c = DriverManager.getConnection(url, "scott", "@@");', "Lion$4ever"),
    Text('req.SetBasicAuth("metrics", "@@")'),
    Text("$db = new mysqli('localhost', 'wp', '@@', 'blog');", "w0rdPr3ss!db"),
    Text("const token = jwt.sign({ sub: user.id }, '@@', { expiresIn: '1h' });", noise(32)),
    Text("define( 'NONCE_SALT', '@@' );", f"{noise(9)}|~{noise(12)} <{noise(14)}%"),
    Text('cipher = Fernet(b"@@")', _base64(32)),
    Text('let client = Client::new("@@".to_string());', f"wx_{noise(36)}"),
    Text("key = os.environ.get('WEATHER_APPID', '@@')", noise(32, HEX)),
    Text('-  static let mapsKey = "@@"\n+  static let mapsKey = Env.mapsKey', noise(28)),
    # Configuration
    Text('<add key="SmtpPass" value="@@" />', "Mail!Relay55"),
    Text('<Resource name="jdbc/shop" username="shop"\n  password="@@" maxTotal="20"/>', "tomcat4shop"),
    Text("<key>ServiceSecret</key>\n<string>@@</string>"),
    Text("snmp-server community @@ RO\nsnmp-server location Rack 4", "n0tPubl1c"),
    Text("[Peer]\nPresharedKey = @@\nAllowedIPs = 10.8.0.2/32", _base64(32)),
    Text("bind 0.0.0.0\nmasterauth @@\nappendonly yes"),
    Text("db1.internal:5432:orders:reporter:@@", "r3portsOnly"),
    Text('"pgbouncer" "@@"\n', f"md5{noise(32, HEX)}"),
    Text('203.0.113.4 198.51.100.7 : PSK "@@"', "tunnel between sites 9"),
    Text('variable "db_master_pw" {\n  type    = string\n  default = "@@"\n}', "Terra4m!Prod"),
    Text("smtp:\n  user: alerts\n  password: >-\n    @@\n  port: 587"),
    Text("[smtp.mail.example]:587 relay@corp.example:@@", "postfixRelay3"),
    Text('{"auths": {"registry.example": {"auth": "@@"}}}', _base64(22)),
    Text("DefaultEndpointsProtocol=https;AccountName=logs;AccountKey=@@;EndpointSuffix=core.example", _base64(64)),
    Text("ENV LICENSE_SERIAL=@@", "-".join(noise(5, _UPPER) for _ in range(5))),
    Text("sasl.jaas.config=PlainLoginModule required username='svc' password='@@';", "kafka-Str3am"),
    # Results
    Text("User name,Access key ID,Secret access key\nci,AK1,@@", f"{noise(18)}/{noise(21)}"),
    Text("Key            Value\n---            -----\nrole_id        web\nsecret_id      @@", _uuid()),
    Text("Unseal Key 1: @@\nVault initialized with 1 key shares.", _base64(33)),
    Text("Please use the following password to proceed to installation:\n\n@@\n", noise(32, HEX)),
    Text("[Note] A temporary password is generated for root@localhost: @@", "k;Tq7&hwe(Ls"),
    Text("Scan this: otpauth://totp/Shop:ana?secret=@@&issuer=Shop", noise(32, _UPPER)),
    Text("Save your recovery codes:\n  @@\n  81c2f-0d9aa\n", f"{noise(5, HEX)}-{noise(5, HEX)}"),
    Text("Webhook created: https://chat.corp.example/hooks/@@", noise(26).lower()),
    Text("220 ready\nUSER backup\n331 Please specify the password.\nPASS @@\n230 Login successful.", "t4peDrive"),
    Text("> GET /v1/me HTTP/1.1\n> Ocp-Apim-Subscription-Key: @@\n< HTTP/1.1 200 OK", noise(32, HEX)),
    Text(
        "Wallet created. Mnemonic: @@", "ripple lunar cactus voyage timber oyster fabric noble drift salad echo grunt"
    ),
    # Errors
    Text("Error: 401 Incorrect API key provided: @@. Check your dashboard.", f"vk-{noise(34)}"),
    Text("dial failed: app:@@@tcp(10.0.3.7:3306)/shop?parseTime=true: i/o timeout", "g0pher#Pool"),
    Text("Command '['sshpass', '-p', '@@', 'ssh', 'pi@lab']' returned non-zero exit status 5.", "raspberry314"),
    Text("ValueError: Invalid header value b'Bearer @@\\n'", noise(44)),
    Text("authentication failed for Credentials(user=etl, pwd=@@, realm=CORP)", "Kerb3ros-etl"),
    # Other languages
    Text("Die Zugangsdaten für das Portal lauten mmeier / @@", "Herbst!2030"),
    Text("Votre mot de passe provisoire est « @@ », valable 24 h.", "Baguette75!"),
    Text("Sua nova senha de acesso é @@. Não a compartilhe.", "Praia#Sol21"),
    Text("Логин: ivanov, пароль от сервера — @@", "Zima2031qw"),
    Text("数据库账号是 root，口令是@@，请妥善保管", "Huawei@1357"),
    Text("初期パスワードは「@@」です。", "Sakura-0412"),
    Text("관리자 비밀번호는 @@ 입니다", "seoul!2468"),
    Text("Mật khẩu wifi: @@", "phobo12345"),
    Text("Klucz dostępu do API: @@", noise(24)),
    Text("Käyttäjätunnus: virtanen\nSalasana: @@", "Sauna4kaikki"),
]

CODE = [
    Text({"command": "git cherry-pick 9fceb02d0ae598e95dc970b74767f19372d61af8"}),
    Text({"command": "docker run -p 8080:80 -u 1000:1000 registry.example/shop:1.4.2"}),
    Text({"command": "aws ec2 stop-instances --instance-ids i-0a1b2c3d4e5f67890"}),
    Text({"command": "kubectl logs checkout-7d9f8b6c5d-x2k4q -n prod"}),
    Text({"command": "mkdir -p build/Release_x64 && cp -p libZ3.so build/"}),
    Text({"command": "pytest tests/test_login.py::test_password_reset -k 'OAuth2Flow'"}),
    Text({"command": "kubectl get secret db-credentials -o yaml"}),
    Text({"command": "ssh-keygen -t ed25519 -f ~/.ssh/deploy_key"}),
    Text({"reservation_id": "ZFA04Y", "user_id": "mia_li_3668", "payment_id": "credit_card_4421486"}),
    Text({"file_id": "1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms", "range": "Sheet1!A1:D20"}),
    Text({"selector": "#search", "text": "iPhone15 Pro"}),
    Text("Error: the password must have at least 12 characters and one digit"),
    Text("Fehler: Das Passwort ist seit 2030-01-04 abgelaufen"),
    Text("Error: charge ch_3MmlLrLkdIwHu7ix0snN0B15 has already been refunded"),
    Text("Login failed. Request id: 3f2b8c1e-9a4d-4e6f-b7a1-5c0d2e8f9a13"),
    Text("KeyError: 'Float32Array' is not a key of the registry"),
    Text("session.login(username, password)\nclient = Client(api_key=settings.api_key)"),
    Text('hashlib.pbkdf2_hmac("sha256", password, salt, 600_000)'),
    Text('"integrity": "sha512-Xk3Jd9Qm2LpVt7Rz8YbNc4HsWq1Ae6Uf0GiOo5TnKl=="'),
    Text("Key (order_no)=(SO-2031-00412) already exists."),
    Text("订单 SO20310412 已发货，无法取消"),
    Text("3 tests pass: test_token_refresh, test_sha256_digest, test_utf8_names"),
    Text("Host key fingerprint is SHA256:nThbg6kXUpJWGl7E1IGOCspRomTxdCARLviKw6E5SY8"),
    Text("See https://docs.example/d/1a2B3c4D5e6F7g8H9i0J/edit for the password policy"),
]

BATCH = Batch(values=[], orders=[], secrets=SECRETS, rules=[], code=CODE)
